/* The encoders of the formats that have a code for each weight. */
#pragma once

#include "backend/blocks.h"

typedef void block_encoder(const struct weight_format *format, uint8_t *block, const float *values);

/* These are for ops. They choose what ggml does, as does kernels/quantise.cl. */
block_encoder encode_like_ggml, encode_f8_e4m3;

/* These only make test data. They round to the nearest level of a scaling that spans each group,
 * and do not search for a better one. */
block_encoder encode_one_scale, encode_wide, encode_factors, encode_q2_k, encode_eight_groups,
    encode_mxfp4, encode_nvfp4, encode_tq1_0;
