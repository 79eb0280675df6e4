/* The translations. A claim looks only at types, shapes and parameters, since the host asks before
 * it allocates. The matching function may then assume the claim, and a node that is not empty. */
#pragma once

#include "../recorder.h"
#include "parameters.h"

typedef bool claim_fn(const struct ggml_tensor *node);
/* Returns the status of its last op. The recorder has any earlier failure. */
typedef clatch_status record_fn(struct recorder *recorder, const struct ggml_tensor *node);

struct translation {
    /* As ggml_op_desc gives it. Op numbers differ from one release to the next. */
    const char *name;
    /* The sources and parameters that the translation knows: the first `source_count`, and one bit
     * for each word of op_params. ggml extends an op by giving meaning to a source that was NULL or
     * a word that was 0, so a node that uses any other is not this op. */
    int source_count;
    uint32_t parameters;
    /* Both NULL for a node that only describes memory. */
    claim_fn *claims;
    record_fn *record;
    clatch_op op;
};

/* A table for each file of this folder. An entry without a name ends it. */
extern const struct translation activation_translations[], arrangement_translations[],
    attention_translations[], elementwise_translations[], gradient_translations[],
    hyperconnection_translations[], image_translations[], matrix_translations[],
    move_translations[], normalise_translations[], product_translations[], recurrent_translations[],
    reduction_translations[], rope_translations[], selection_translations[],
    sequence_translations[], upscale_translations[], window_translations[];

/* The node and all its sources are floats. */
claim_fn claims_floats;
record_fn record_unary;
record_fn record_copy;
