/* Linear attention and state-space layers. The rules at the top of <clatch/ops.h> hold. */
#ifndef CLATCH_RECURRENCE_H
#define CLATCH_RECURRENCE_H

#include <clatch/stream.h>
#include <clatch/tensor.h>

/* How a token changes the state S[V, K]. It has a query q[K], a key k[K], a value v[V] and gates g.
 * `*` is elementwise. Unless a rule says otherwise, gates are [..., T, K], and the token's output
 * is scale * S q, with the new state. */
typedef enum clatch_recurrence_rule {
    /* Gated linear attention: S = S * g + v k^T. It has no terms. */
    CLATCH_RECURRENCE_GATED = 0,
    /* RWKV-6: the same, but the output is scale * (S + v (k * u)^T) q, with the old state.
     * The terms are u[..., T, K]. */
    CLATCH_RECURRENCE_BONUS = 1,
    /* RWKV-7: S = S * g + (S a) b^T + v k^T. The terms are a and b, as [..., 2, T, K]. */
    CLATCH_RECURRENCE_LOW_RANK = 2,
    /* The gated delta rule: S = S * exp(g), and then S += beta (v - S k) k^T.
     * The terms are beta[..., T]. */
    CLATCH_RECURRENCE_DELTA = 3,
    /* Mamba: S = S * exp(g * A) + (g * v) k^T. Gates are [..., T, V], and terms A[..., V, K]. */
    CLATCH_RECURRENCE_SELECTIVE = 4,
} clatch_recurrence_rule;

/* The longest queries and keys. */
#define CLATCH_MAX_STATE_SIZE 512

typedef struct clatch_recurrence_options {
    size_t size;
    /* Multiplies the outputs. */
    double scale;
    /* What the rule needs beside the gates, or NULL. */
    const clatch_tensor *terms;
    clatch_recurrence_rule rule;
} clatch_recurrence_options;

#define CLATCH_RECURRENCE_OPTIONS_INIT                                        \
    {                                                                         \
        sizeof(clatch_recurrence_options), 1.0, NULL, CLATCH_RECURRENCE_GATED \
    }

/* Takes the tokens of q[..., T, K], k[..., T, K] and v[..., T, V] in turn, from state[..., V, K]
 * on, and gives out[..., T, V] and next_state[..., V, K]. All are floats, and T is at least 1.
 * `next_state` may be the very same view as `state`. Between tokens the state is in f32. */
CLATCH_API clatch_status clatch_recurrence(clatch_stream *stream, clatch_tensor *out,
                                           clatch_tensor *next_state, const clatch_tensor *state,
                                           const clatch_tensor *q, const clatch_tensor *k,
                                           const clatch_tensor *v, const clatch_tensor *gates,
                                           const clatch_recurrence_options *options);

#endif
