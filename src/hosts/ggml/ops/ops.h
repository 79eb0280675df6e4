/* The translations. A claim looks only at types, shapes and parameters, since the host asks before
 * it allocates. The matching function may then assume the claim, and a node that is not empty. */
#pragma once

#include "../recorder.h"
#include "parameters.h"

typedef bool claim_fn(const struct ggml_tensor *node);
/* Returns the status of its last op. The recorder has any earlier failure. */
typedef clatch_status record_fn(struct recorder *recorder, const struct ggml_tensor *node);

/* elementwise.c */
claim_fn claims_floats, claims_clamp;
record_fn record_binary, record_unary, record_gated, record_scale, record_clamp, record_fill;

/* windows.c */
claim_fn claims_window;
record_fn record_window;

/* normalise.c */
record_fn record_softmax, record_rms_norm;

/* rope.c */
claim_fn claims_rope;
record_fn record_rope;

/* products.c */
claim_fn claims_mul_mat, claims_attention;
record_fn record_mul_mat, record_attention;

/* moves.c. Quantising passes through the host, so those two run at once. */
claim_fn claims_copy, claims_get_rows, claims_set_rows, claims_quantising;
record_fn record_copy, record_get_rows, record_set_rows;
record_fn run_quantising_copy, run_quantising_set_rows;
