/* The steps from a recording to the tasks that backends get. */
#pragma once

#include "core/graph/trail.h"

/* Fuses, normalises and narrows. A recording's own script notes where each pass fused. One that is
 * played from `script` tries only those fusions, each of which may fail at its lengths. */
void run_passes(struct recording *recording, const struct script *script);

/* Each tries to fuse the op at `consumer` with the producer of its input at `place`, and returns
 * the place of the fused op, or NO_OP if it has changed nothing. */
int rewrite_pointwise_conv(struct recording *recording, int consumer, int place);
int fuse_copy_into_map(struct recording *recording, int consumer, int place);
int fuse_composed_norm(struct recording *recording, int consumer, int place);
int fuse_centred_norm(struct recording *recording, int consumer, int place);
int fuse_softmax_prologue(struct recording *recording, int consumer, int place);
int fuse_scale_into_matmul(struct recording *recording, int consumer, int place);
int fuse_attention(struct recording *recording, int consumer, int place);
int fuse_matmul_epilogue(struct recording *recording, int consumer, int place);
int fuse_conv_epilogue(struct recording *recording, int consumer, int place);
int fuse_gated_matmul(struct recording *recording, int consumer, int place);
int fuse_experts(struct recording *recording, int consumer, int place);
int fuse_route(struct recording *recording, int consumer, int place);
int fuse_route_shares(struct recording *recording, int consumer, int place);
int fuse_norm_weight(struct recording *recording, int consumer, int place);
int fuse_norm_residual(struct recording *recording, int consumer, int place);
int fuse_norm_into_rope(struct recording *recording, int consumer, int place);
int fuse_rope_scatter(struct recording *recording, int consumer, int place);
int fuse_maps_of_one_source(struct recording *recording, int consumer, int place);
int fuse_maps(struct recording *recording, int consumer, int place);
int fuse_composed_activation(struct recording *recording, int consumer, int place);
int fuse_copy(struct recording *recording, int consumer, int place);

/* These work on normalised ops. */
int fuse_sibling_products(struct recording *recording, int consumer, int place);
int fuse_norm_into_product(struct recording *recording, int consumer, int place);
void narrow_temporaries(struct recording *recording);
