/* The translations. A claim looks only at types, shapes and parameters, since the host asks before
 * it allocates. The matching function may then assume the claim, and a node that is not empty. */
#ifndef CLATCH_GGML_OPS_H
#define CLATCH_GGML_OPS_H

#include "../recorder.h"
#include "parameters.h"

/* elementwise.c */
bool claims_floats(const struct ggml_tensor *node);
void record_binary(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);
void record_unary(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);
void record_gated(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);
void record_scale(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);
bool claims_clamp(const struct ggml_tensor *node);
void record_clamp(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);
void record_fill(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);

/* windows.c */
bool claims_window(const struct ggml_tensor *node);
void record_window(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);

/* normalise.c */
void record_softmax(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);
void record_rms_norm(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);

/* rope.c */
bool claims_rope(const struct ggml_tensor *node);
void record_rope(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);

/* products.c */
bool claims_mul_mat(const struct ggml_tensor *node);
void record_mul_mat(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);
bool claims_attention(const struct ggml_tensor *node);
void record_attention(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);

/* moves.c */
bool claims_copy(const struct ggml_tensor *node);
void record_copy(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);
bool claims_get_rows(const struct ggml_tensor *node);
void record_get_rows(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);
bool claims_set_rows(const struct ggml_tensor *node);
void record_set_rows(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);

/* moves.c too. These pass through the host, so they run at once. */
bool claims_quantising(const struct ggml_tensor *node);
void run_quantising_copy(struct recorder *recorder, const struct ggml_tensor *node, clatch_op op);
void run_quantising_set_rows(struct recorder *recorder, const struct ggml_tensor *node,
                             clatch_op op);

#endif
