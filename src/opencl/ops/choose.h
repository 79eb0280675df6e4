/* Choosing kernels. Each choose_ function adds to a recipe the launches that carry out one task. */
#pragma once

#include "backend/kinds.h"
#include "base/dtype.h"
#include "base/numbers.h"
#include "base/task.h"
#include "opencl/runtime/recipe.h"
#include "opencl/targets/targets.h"
#include "opencl/tuning/problems.h"

#define DECLARE_CHOOSER(kind, name, cpu, opencl, ...) chooser opencl;
TASK_KINDS(DECLARE_CHOOSER)

/* Serves any kind whose kernel needs no choices. */
clatch_status choose_plain(struct recipe *recipe, const clatch_task *task);

condition transpose_accepts;
chooser choose_transpose;

/* The largest power of two within both `wanted` and the recipe's limit. */
int group_size(const struct recipe *recipe, int64_t wanted);

/* The same for work-items that cooperate, each through `item_bytes` of local memory. */
int group_size_with_local(const struct recipe *recipe, int64_t wanted, int64_t item_bytes);

/* LANE_COUNT in a kernel whose groups have that size. */
static inline int lane_count(const struct recipe *recipe, int group)
{
    const int count = recipe->device->features.lane_count;
    return recipe->lanes->primitives != PRIMITIVES_PORTABLE && group % count == 0 ? count : 1;
}

/* The smallest power of two that is at least `value`. */
int64_t power_of_two_above(int64_t value);

/* recipe_add, and the macros that the prelude needs. */
clatch_status add_launch(struct recipe *recipe, const struct kernel_family *family,
                         const clatch_task *task, int group, struct launch **launch);

/* Makes the innermost batch axis count vectors of `width` elements. */
void count_in_vectors(struct launch *launch, int width);

/* Fails for f64 on a device that lacks it. add_launch checks a task's operands. */
clatch_status require_type(const struct recipe *recipe, clatch_dtype dtype);

/* TYPE_ABSENT for an absent operand. */
int operand_type(const clatch_task *task, int place);

/* The unsigned integer that moves the bits of `dtype` untouched. */
clatch_dtype bits_type(clatch_dtype dtype);

/* A task that moves its first input to its output: as bits, if they have one type. */
clatch_task as_move(const clatch_task *task);

/* The type that gives the same bits for sums and products, and whose overflow is defined. */
static inline clatch_dtype wrapping_type(clatch_dtype arithmetic)
{
    return arithmetic == CLATCH_I64 ? CLATCH_U64 : arithmetic;
}

/* The type that a kernel holds an element of `dtype` as: CARRIED in kernels/common/typed.cl. */
clatch_dtype carried_type(clatch_dtype dtype);

/* The type of the variables in a formula for `dtype`. */
clatch_dtype variable_type(clatch_dtype dtype);

/* The carried type of what a step gives. */
clatch_dtype step_result_type(clatch_map_step step);

/* Appends FORMULA(T, U, formula, code) to the macro `name`. */
void define_formula(struct launch *launch, const char *name, clatch_op op, clatch_dtype dtype,
                    int64_t code);

/* Whether every run along `axis` starts on a multiple of `bytes`. */
bool runs_aligned(const clatch_operand *operand, int axis, int64_t bytes);

/* Whether `axis` splits into whole, aligned vectors of `width` adjacent elements. */
bool has_vectors(const clatch_operand *operand, int axis, int width);

static inline bool has_row_vectors(const clatch_operand *operand, int width)
{
    return has_vectors(operand, operand->rank - 1, width);
}

/* Whether a quantised operand's blocks all start on a multiple of 16 bytes. */
bool blocks_aligned(const clatch_operand *operand);

/* The elements that fill 16 bytes of the narrowest operand, but at most 8, and 32 bytes of any. */
int natural_width(const clatch_task *task);

/* `like`'s shape in scratch memory. Rows along the last axis are padded to `row_multiple` elements,
 * and axes that `like` repeats stay repeated if they are among the first `shared_axes`. */
clatch_operand scratch_like(struct recipe *recipe, const clatch_operand *like, clatch_dtype dtype,
                            int64_t row_multiple, int shared_axes);

/* What must be rewritten passes through scratch memory in slices of this size. */
int64_t slice_bytes(const struct recipe *recipe);

/* Appends an innermost batch axis to a task that has no other kind, or merges it with the one
 * before. `strides` has one for each operand. */
void add_batch_axis(clatch_task *task, int64_t length, const int64_t *strides);

/* Copies between operands of one shape, but only once along the axes that `to` repeats. */
clatch_status add_copy(struct recipe *recipe, const clatch_operand *to, const clatch_operand *from);

/* Sorts the rows of `x`, which are not empty, into scratch memory, as top-k does. Batch axes that
 * `x` repeats stay repeated. */
clatch_status add_sorted_rows(struct recipe *recipe, const clatch_operand *x, bool rises,
                              clatch_operand *values, clatch_operand *places);

/* Replaces an input by a copy in scratch memory, of `dtype`, whose rows are aligned to 16 bytes. */
clatch_status repack(struct recipe *recipe, clatch_operand *operand, clatch_dtype dtype);

/* Keeps `count` positions of one axis, from `first` on. */
void operand_narrow(clatch_operand *operand, int axis, int64_t first, int64_t count);

void swap_last_axes(clatch_operand *operand);
