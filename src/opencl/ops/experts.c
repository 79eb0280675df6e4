/* Products with chosen weights. Few choices each read their expert's weights. Many are first sorted
 * by expert on the device, so that one launch reads each expert once for a tile of them. */
#include "opencl/ops/experts.h"

#include "opencl/ops/dots.h"
#include "opencl/ops/matrix_tiles.h"
#include "opencl/ops/narrowing.h"
#include "opencl/ops/staged_weights.h"

enum {
    /* Places of EXPERTS_ARGUMENTS in kernels/common/experts.cl that hold one of two operands. */
    SECOND = CLATCH_EXPERTS_UP,
    SCALES = CLATCH_EXPERTS_SHARES,
    FEW_ROWS = 8,
    /* As many as a chain has room for. */
    DOTS_GROUPS_PER_UNIT = 2,
    SORT_GROUP = 128,
    PORTABLE_TILE = 16,
    PORTABLE_GROUP = 64,
};

#define EXPERTS_KERNEL(kernel, ...)                                                          \
    .name = (kernel), .sources = {"common/activation.cl", "common/experts.cl", __VA_ARGS__}, \
    .params_bytes = sizeof(experts_params), .buffer_count = SCALES + 1
#define FEW_EXPERTS_KERNEL(kernel, ...)                                                 \
    EXPERTS_KERNEL(kernel, "common/lanes.cl", "common/quantised.cl", "common/units.cl", \
                   "common/few_experts.cl", __VA_ARGS__),                               \
        .joins_chains = true

static const struct kernel_family
    gemv_kernel = {FEW_EXPERTS_KERNEL("experts_gemv", "common/gemv_sums.cl", "experts_gemv.cl")},
    dots_kernel = {FEW_EXPERTS_KERNEL("experts_dots", "subgroup/dots.cl",
                                      "subgroup/experts_dots.cl")},
    mix_kernel = {EXPERTS_KERNEL("mix_results", "mix_results.cl")},
    sort_kernel = {EXPERTS_KERNEL("sort_choices", "sort_choices.cl")},
    tiles_kernel = {EXPERTS_KERNEL("experts_tiles", "common/quantised.cl", "experts_tiles.cl")},
    mma_kernel = {EXPERTS_KERNEL("experts_mma", STAGED_WEIGHTS_SOURCES, "nvidia/experts_mma.cl")},
    matrix_kernel = {
        EXPERTS_KERNEL("experts_matrix", TILE_PRODUCT_SOURCES, "matrix/experts_matrix.cl"),
        .uses_matrix_unit = true};

static experts_params sizes_of(const clatch_task *task)
{
    const int64_t *choices = task->operands[CLATCH_EXPERTS_CHOICES].shape;
    const int64_t *weights = task->operands[CLATCH_EXPERTS_WEIGHTS].shape;
    return (experts_params){.rows = choices[0],
                            .slots = choices[1],
                            .experts = weights[0],
                            .n = weights[1],
                            .k = weights[2]};
}

static clatch_status add_experts_launch(struct recipe *recipe, const struct kernel_family *family,
                                        const clatch_task *task, experts_params sizes, int group,
                                        struct launch **launch)
{
    const clatch_operand *up = task_operand(task, CLATCH_EXPERTS_UP);
    clatch_task packed = *task;
    if (task_operand(task, CLATCH_EXPERTS_ADDEND))
        packed.operands[SECOND] = task->operands[CLATCH_EXPERTS_ADDEND];
    packed.operand_count = (int)min_i64(task->operand_count, SCALES + 1);
    TRY(add_launch(recipe, family, &packed, group, launch));
    *(experts_params *)launch_params(*launch) = sizes;
    define(*launch, "OUT_TYPE", operand_type(task, CLATCH_OPERAND_OUT));
    define(*launch, "A_TYPE", operand_type(task, CLATCH_OPERAND_IN));
    define(*launch, "B_TYPE", operand_type(task, CLATCH_EXPERTS_WEIGHTS));
    define(*launch, "CHOICE_TYPE", operand_type(task, CLATCH_EXPERTS_CHOICES));
    define(*launch, "BIAS_TYPE", operand_type(task, CLATCH_EXPERTS_BIAS));
    define(*launch, "GATED", up != NULL);
    define_formula(*launch, "ACTIVATION", task->params.experts.activation, CLATCH_F32, 0);
    const clatch_operand *weights = task_operand(task, CLATCH_EXPERTS_WEIGHTS);
    define(*launch, "BLOCKS_ALIGNED",
           weights && blocks_aligned(weights) && (!up || blocks_aligned(up)));
    return CLATCH_OK;
}

static bool weights_have_vectors(const clatch_task *task)
{
    return has_weight_vectors(&task->operands[CLATCH_EXPERTS_WEIGHTS]) &&
           has_weight_vectors(task_operand(task, CLATCH_EXPERTS_UP));
}

/* Sorting pays once the choices would read an expert twice, on average. */
bool experts_are_few(const struct recipe *recipe, const clatch_task *task)
{
    (void)recipe;
    const experts_params sizes = sizes_of(task);
    const bool are_few = sizes.rows * sizes.slots <= sizes.experts && sizes.rows <= FEW_ROWS;
    return (sizes.rows == 1 || are_few) && sizes.k > 0 && weights_have_vectors(task) &&
           (int64_t)sizes.slots * sizes.k <= INT32_MAX;
}

bool quantised_experts_are_few(const struct recipe *recipe, const clatch_task *task)
{
    return dtype_is_quantised(task->operands[CLATCH_EXPERTS_WEIGHTS].dtype) &&
           experts_are_few(recipe, task) && sizes_of(task).experts > 0 &&
           recipe->group_limit >= largest_dots_group(recipe);
}

/* Rows of x that are adjacent and aligned, and still shared by the slots that shared them. */
static clatch_status align_rows(struct recipe *recipe, clatch_operand *x, clatch_dtype type)
{
    if (x->dtype == type && has_row_vectors(x, 8))
        return CLATCH_OK;
    const clatch_operand from = *x;
    *x = scratch_like(recipe, &from, type, 8, 2);
    return add_copy(recipe, x, &from);
}

/* Its batch is the results, and its K that of all the slots that one of them sums. */
static struct matmul_shape shape_as_gemv(const clatch_task *task)
{
    const experts_params sizes = sizes_of(task);
    const int64_t summed_slots = task_operand(task, CLATCH_EXPERTS_SHARES) ? sizes.slots : 1;
    return (struct matmul_shape){operand_span(&task->operands[CLATCH_OPERAND_OUT], 0, 2), 1,
                                 sizes.n, summed_slots * sizes.k};
}

static clatch_status add_few(struct recipe *recipe, const struct kernel_family *family,
                             const clatch_task *task, int group, int64_t columns,
                             struct launch **launch)
{
    clatch_task ready = *task;
    clatch_operand *x = &ready.operands[CLATCH_OPERAND_IN];
    TRY(align_rows(recipe, x, x->dtype));
    experts_params sizes = sizes_of(task);
    sizes.columns = (uint32_t)columns;
    TRY(add_experts_launch(recipe, family, &ready, sizes, group, launch));
    (*launch)->groups = shape_as_gemv(task).batch * ceil_div(sizes.n, columns);
    define(*launch, "INTEGER_DOTS", family == &dots_kernel);
    define(*launch, "GAIN_TYPE", TYPE_ABSENT);
    define(*launch, "SHARE_TYPE", operand_type(task, CLATCH_EXPERTS_SHARES));
    define(*launch, "ADDEND_TYPE", operand_type(task, CLATCH_EXPERTS_ADDEND));
    return CLATCH_OK;
}

clatch_status choose_experts_gemv(struct recipe *recipe, const clatch_task *task)
{
    const struct gemv_tile tile =
        gemv_tile(recipe, shape_as_gemv(task), task->operands[CLATCH_EXPERTS_WEIGHTS].dtype,
                  task_operand(task, CLATCH_EXPERTS_UP));
    /* One team, of at least a warp. */
    const int group = (int)max_i64(tile.lanes, min_i64(32, tile.teams * tile.lanes));
    struct launch *launch;
    TRY(add_few(recipe, &gemv_kernel, task, group, tile.rows, &launch));
    define(launch, "ROWS", tile.rows);
    define(launch, "TOKENS", 1);
    define(launch, "LANES", group);
    return CLATCH_OK;
}

clatch_status choose_experts_dots(struct recipe *recipe, const clatch_task *task)
{
    const struct dots dots =
        plan_dots(recipe, shape_as_gemv(task), task->operands[CLATCH_EXPERTS_WEIGHTS].dtype,
                  task_operand(task, CLATCH_EXPERTS_UP), DOTS_GROUPS_PER_UNIT);
    struct launch *launch;
    TRY(add_few(recipe, &dots_kernel, task, dots.group, dots.columns, &launch));
    define_dots(launch, &dots);
    define(launch, "SHORT_DIGITS", task->params.experts.precision == CLATCH_PRECISION_NARROW);
    return CLATCH_OK;
}

/* Sorts the choices, and adds the kernel that takes `tile` of them and `columns` in each group. */
static clatch_status add_sorted(struct recipe *recipe, const struct kernel_family *family,
                                const clatch_task *task, int group, int64_t tile, int64_t columns,
                                struct launch **launch)
{
    experts_params sizes = sizes_of(task);
    const int64_t choices = (int64_t)sizes.rows * sizes.slots;
    sizes.tiles = choices / tile + sizes.experts + 1;
    const int64_t words = sizes.tiles * (int64_t)(sizeof(expert_tile) / sizeof(uint32_t)) + choices;
    const clatch_operand sorted =
        scratch_like(recipe, &(clatch_operand){.rank = 1, .shape = {words}}, CLATCH_U32, 1, 0);
    const clatch_task sort = {
        .operand_count = CLATCH_EXPERTS_CHOICES + 1,
        .operands = {sorted, [CLATCH_EXPERTS_CHOICES] = task->operands[CLATCH_EXPERTS_CHOICES]}};
    TRY(add_experts_launch(recipe, &sort_kernel, &sort, sizes,
                           group_size_with_local(recipe, SORT_GROUP, 8), launch));
    (*launch)->groups = sizes.experts + 1;
    define(*launch, "TILE", tile);

    clatch_task ready = *task;
    ready.operands[CLATCH_EXPERTS_CHOICES] = sorted;
    TRY(add_experts_launch(recipe, family, &ready, sizes, group, launch));
    (*launch)->groups = sizes.tiles * ceil_div(sizes.n, columns);
    return CLATCH_OK;
}

/* A row's results come from several groups, so they meet in scratch memory. */
static clatch_status mix_results(struct recipe *recipe, const clatch_task *task, chooser *choose)
{
    const clatch_operand *out = &task->operands[CLATCH_OPERAND_OUT];
    const clatch_operand *addend = task_operand(task, CLATCH_EXPERTS_ADDEND);
    clatch_task products = *task;
    clatch_operand *results = &products.operands[CLATCH_OPERAND_OUT];
    products.operand_count = CLATCH_EXPERTS_SHARES;
    results->shape[1] = sizes_of(task).slots;
    *results = scratch_like(recipe, results, CLATCH_F32, 4, 0);
    TRY(choose(recipe, &products));

    clatch_task mix = products;
    mix.operands[CLATCH_OPERAND_OUT] = *out;
    mix.operands[CLATCH_OPERAND_IN] = *results;
    for (int place = CLATCH_EXPERTS_WEIGHTS; place < SCALES; place++)
        mix.operands[place].memory = NULL;
    mix.operand_count = task->operand_count;
    const int width = has_row_vectors(out, 4) && (!addend || has_row_vectors(addend, 4)) ? 4 : 1;
    const int group = group_size(recipe, 128);
    struct launch *launch;
    TRY(add_experts_launch(recipe, &mix_kernel, &mix, sizes_of(task), group, &launch));
    launch->groups = ceil_div(layout_count(out) / width, group);
    define(launch, "WIDTH", width);
    define(launch, "SHARE_TYPE", operand_type(task, CLATCH_EXPERTS_SHARES));
    define(launch, "ADDEND_TYPE", operand_type(task, CLATCH_EXPERTS_ADDEND));
    return CLATCH_OK;
}

clatch_status choose_experts_tiles(struct recipe *recipe, const clatch_task *task)
{
    if (task_operand(task, CLATCH_EXPERTS_SHARES))
        return mix_results(recipe, task, choose_experts_tiles);
    const int group = group_size(recipe, PORTABLE_GROUP);
    struct launch *launch;
    TRY(add_sorted(recipe, &tiles_kernel, task, group, PORTABLE_TILE, group, &launch));
    define(launch, "TILE", PORTABLE_TILE);
    define(launch, "WEIGHT_VECTORS", weights_have_vectors(task));
    return CLATCH_OK;
}

bool experts_suit_tensor_cores(const struct recipe *recipe, const clatch_task *task)
{
    const clatch_dtype weights = task->operands[CLATCH_EXPERTS_WEIGHTS].dtype;
    return tensor_core_type(recipe, task, task->params.experts.precision) &&
           weights != CLATCH_F32 && sizes_of(task).k > 0 && weights_have_vectors(task) &&
           recipe->group_limit >= STAGING_GROUP;
}

/* Brings x to the type of the matrix units. If it is scaled, its factors are at SCALES. */
static clatch_status narrow_rows(struct recipe *recipe, clatch_task *task)
{
    const clatch_dtype type = tensor_core_type(recipe, task, task->params.experts.precision);
    clatch_operand *x = &task->operands[CLATCH_OPERAND_IN];
    if (!needs_scaling(x->dtype, type))
        return align_rows(recipe, x, type);
    const bool is_shared = x->strides[1] == 0;
    x->shape[1] = is_shared ? 1 : x->shape[1];
    TRY(scale_to_f16(recipe, task, CLATCH_OPERAND_IN, SCALES));
    if (is_shared)
        x->strides[1] = task->operands[SCALES].strides[1] = 0;
    return CLATCH_OK;
}

clatch_status choose_experts_mma(struct recipe *recipe, const clatch_task *task)
{
    if (task_operand(task, CLATCH_EXPERTS_SHARES))
        return mix_results(recipe, task, choose_experts_mma);
    clatch_task ready = *task;
    TRY(narrow_rows(recipe, &ready));
    const struct staging staging =
        plan_staging(recipe, &task->operands[CLATCH_EXPERTS_WEIGHTS],
                     task_operand(task, CLATCH_EXPERTS_UP), MOST_STAGED_ROWS, WIDE_WARP_ROWS);
    struct launch *launch;
    TRY(add_sorted(recipe, &mma_kernel, &ready, STAGING_GROUP, staging.tile, staging.columns,
                   &launch));
    define_staging(launch, &staging);
    define(launch, "SCALED", task_operand(&ready, SCALES) != NULL);
    return CLATCH_OK;
}

clatch_status choose_experts_matrix(struct recipe *recipe, const clatch_task *task)
{
    if (task_operand(task, CLATCH_EXPERTS_SHARES))
        return mix_results(recipe, task, choose_experts_matrix);
    const experts_params sizes = sizes_of(task);
    if (sizes.k > LONGEST_SIDE)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "its rows are too long for experts_matrix");
    struct matrix_tile tile;
    TRY(plan_matrix_tile(recipe, (int64_t)sizes.rows * sizes.slots / max_i64(1, sizes.experts),
                         sizes.n, task_operand(task, CLATCH_EXPERTS_UP), &tile));
    clatch_task ready = *task;
    TRY(narrow_rows(recipe, &ready));
    struct launch *launch;
    TRY(add_sorted(recipe, &matrix_kernel, &ready, tile.group, tile.m, tile.columns, &launch));
    define_matrix_tile(recipe, launch, &tile, ready.operands[CLATCH_OPERAND_IN].dtype);
    define(launch, "SCALED", task_operand(&ready, SCALES) != NULL);
    define(launch, "RAGGED", false);
    return CLATCH_OK;
}

clatch_status choose_experts(struct recipe *recipe, const clatch_task *task)
{
    return choose_target(recipe, FAMILY_EXPERTS, task);
}
