/* Bringing an input to the 16-bit type that tensor cores take. */
#pragma once

#include "opencl/ops/choose.h"

enum {
    /* With this output a norm, or a copy, also fits its rows to f16: see kernels/row_norm.cl. */
    NORM_POWERS = CLATCH_NORM_BIAS + 1,
    /* A product shorter than one step of a matrix unit would lose digits for no gain. */
    LEAST_DEPTH_TO_ROUND = 16,
};

static inline bool tensor_cores_take(const struct recipe *recipe, clatch_dtype type)
{
    return type == CLATCH_F16 ||
           (type == CLATCH_BF16 && device_has(recipe->device, FEATURE_MATRIX_BF16));
}

/* The type in which tensor cores may take the task's first two inputs, or 0. */
clatch_dtype tensor_core_type(const struct recipe *recipe, const clatch_task *task,
                              clatch_precision precision);

/* Whether a plain cast would cost range. */
static inline bool needs_scaling(clatch_dtype from, clatch_dtype to)
{
    return from != CLATCH_F16 && to == CLATCH_F16;
}

/* Replaces the input at `place` by f16 rows in scratch memory, aligned to 16 bytes, and adds
 * the operand `factor_place`, which is shaped like the input and gives each row's factor. A
 * product's gain is applied on the way. */
clatch_status scale_to_f16(struct recipe *recipe, clatch_task *task, int place, int factor_place);

/* The table's input_type. */
clatch_dtype narrowed_input_type(clatch_backend_device *device, const clatch_task *task);
