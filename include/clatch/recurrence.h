/* Linear attention, state-space layers and recurrent cells. The rules at the top of <clatch/ops.h>
 * hold. */
#ifndef CLATCH_RECURRENCE_H
#define CLATCH_RECURRENCE_H

#include <clatch/elementwise.h>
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

/* How a step changes the hidden state h[H]. Each gate has H inputs x and H rows W of the weights,
 * in the order that is given here, and a = x + W h. F, G and K are the three activations. */
typedef enum clatch_cell {
    /* h = F(a). */
    CLATCH_CELL_PLAIN = 0,
    /* Gates z, r and n: h = (1 - F(a_z)) * G(x_n + W_n (F(a_r) * h) + b) + F(a_z) * h. */
    CLATCH_CELL_GRU = 1,
    /* The same, but with G(x_n + F(a_r) * (W_n h + b)), as in PyTorch. */
    CLATCH_CELL_GRU_LATE_RESET = 2,
    /* Gates i, o, f and n: c = F(a_f + p_f * c) * c + F(a_i + p_i * c) * G(a_n), and then
     * h = F(a_o + p_o * c) * K(c). */
    CLATCH_CELL_LSTM = 3,
    /* The same, but it forgets by 1 less the input gate. */
    CLATCH_CELL_LSTM_COUPLED = 4,
} clatch_cell;

typedef struct clatch_cell_options {
    size_t size;
    /* Floats, or NULL for zeros: a GRU's b[..., H], or an LSTM's p[..., 3 H]. */
    const clatch_tensor *terms;
    /* i32 or i64 [...], or NULL for T. A sequence has only that many steps, or T if that is less,
     * and its other outputs are 0. A negative number takes as many from the last to the first. */
    const clatch_tensor *steps;
    /* What F and G are applied to is first brought within this distance of 0, unless it is 0. */
    double clip;
    clatch_cell cell;
    /* Sigmoid, tanh or ReLU. CLATCH_OP_NONE is a sigmoid for gates, and otherwise tanh. */
    clatch_op activations[3];
} clatch_cell_options;

#define CLATCH_CELL_OPTIONS_INIT                                         \
    {                                                                    \
        sizeof(clatch_cell_options), NULL, NULL, 0.0, CLATCH_CELL_PLAIN, \
        {                                                                \
            CLATCH_OP_NONE, CLATCH_OP_NONE, CLATCH_OP_NONE               \
        }                                                                \
    }

/* Takes the steps of inputs[..., T, gates * H] through a cell with weights[..., gates * H, H], from
 * state[..., S, H] on, and gives each h in out[..., T, H], and next_state[..., S, H]. The state is
 * h, and for an LSTM then c. The inputs are what clatch_gemm has made of a layer's own, with all
 * biases but b. All are floats. `next_state` may be the very same view as `state`. */
CLATCH_API clatch_status clatch_run_cells(clatch_stream *stream, clatch_tensor *out,
                                          clatch_tensor *next_state, const clatch_tensor *state,
                                          const clatch_tensor *inputs, const clatch_tensor *weights,
                                          const clatch_cell_options *options);

#endif
