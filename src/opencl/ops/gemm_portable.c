/* The tiled GEMM that every GPU can run. */
#include "opencl/ops/matmul.h"

enum {
    USES_TO_REPAY_A_COPY = 768,
    LEAST_COPIED_ELEMENTS = 1 << 20,
    MOST_SPLITS = 4,
    /* A partial sum's way to memory and back takes as long as this many products. */
    PRODUCTS_PER_PARTIAL_SUM = 53,
};

static const struct kernel_family gemm_kernel = {
    MATMUL_KERNEL("gemm", "common/quantised.cl", "gemm.cl")};

/* Both need 64 work-items, and 9 KiB or 2.25 KiB of local memory. */
static const int32_t modest_sizes[PROBLEM_MAX_VALUES] = {32, 32, 16, 4, 4, 1, 2};
static const int32_t least_sizes[PROBLEM_MAX_VALUES] = {32, 32, 8, 4, 4, 1, 1};

static int group_of(const int32_t *sizes)
{
    return sizes[GEMM_TILE_M] / sizes[GEMM_WORK_M] * (sizes[GEMM_TILE_N] / sizes[GEMM_WORK_N]) *
           sizes[GEMM_SLICES];
}

static bool fits(const struct recipe *recipe, const int32_t *sizes)
{
    const int64_t m = sizes[GEMM_TILE_M], n = sizes[GEMM_TILE_N];
    const int64_t floats = max_i64((m + n + 8) * sizes[GEMM_TILE_K] * sizes[GEMM_BUFFERS],
                                   sizes[GEMM_SLICES] > 1 ? m * n * sizes[GEMM_SLICES] : 0);
    return group_of(sizes) <= recipe->group_limit && 4 * floats <= recipe->device->local_bytes;
}

bool gemm_portable_fits(const struct recipe *recipe, const clatch_task *task)
{
    (void)task;
    return fits(recipe, least_sizes);
}

/* The largest tile that is mostly inside the output and still keeps the device busy. */
static const int32_t *sizes_for(struct recipe *recipe, struct matmul_shape shape)
{
    static const enum problem by_size[] = {PROBLEM_GEMM_LARGE, PROBLEM_GEMM_MEDIUM,
                                           PROBLEM_GEMM_SMALL};
    const int32_t *best = fits(recipe, modest_sizes) ? modest_sizes : least_sizes;
    for (size_t i = 0; i < COUNT_OF(by_size); i++) {
        const int32_t *sizes = problem_sizes(recipe, by_size[i]);
        if (!fits(recipe, sizes))
            continue;
        best = sizes;
        if (is_forced(recipe, by_size[i]))
            break;
        if (!recipe->forced && 2 * shape.m > sizes[GEMM_TILE_M] &&
            2 * shape.n > sizes[GEMM_TILE_N] &&
            fills_device(recipe, shape, tile_count(shape, sizes[GEMM_TILE_M], sizes[GEMM_TILE_N])))
            break;
    }
    return best;
}

struct design {
    const int32_t *sizes;
    int64_t splits;
};

/* In products of one core, with half a wave for the start and the end. */
static double estimate(const struct recipe *recipe, struct matmul_shape shape, struct design design)
{
    const int64_t m = design.sizes[GEMM_TILE_M], n = design.sizes[GEMM_TILE_N],
                  cores = core_count(recipe->device);
    const int64_t parts = shape.batch * design.splits;
    const double waves = (double)ceil_div(parts * tile_count(shape, m, n), cores) + 0.5;
    /* Smaller tiles spend more on loads. */
    const double step = (double)(m * n + 5 * (m + n));
    const double partial_sums = design.splits > 1 ? (double)(parts * shape.m * shape.n) : 0;
    return waves * step * (double)shape.k / (double)design.splits +
           partial_sums * PRODUCTS_PER_PARTIAL_SUM / (double)cores;
}

/* Where tiles fill the device, their last wave may still leave most of it idle. Medium tiles, and
 * splits of K for those, even that out. Large ones run a quarter slower when they are split. */
static struct design design_for(struct recipe *recipe, struct matmul_shape shape)
{
    const int32_t *first = sizes_for(recipe, shape),
                  *medium = problem_sizes(recipe, PROBLEM_GEMM_MEDIUM);
    struct design best = {first,
                          splits_to_fill(recipe, shape,
                                         tile_count(shape, first[GEMM_TILE_M], first[GEMM_TILE_N]),
                                         USUAL_SPLITS)};
    if (recipe->forced || !fits(recipe, medium) ||
        (first != medium && first != problem_sizes(recipe, PROBLEM_GEMM_LARGE)))
        return best;
    const int64_t room =
        slice_bytes(recipe) / dtype_bytes(CLATCH_F32, shape.batch * shape.m * shape.n);
    const int64_t most_splits =
        max_i64(1, min_i64(min_i64(MOST_SPLITS, room), shape.k / REPAYING_SPLIT_LENGTH));
    /* The estimate is rough, so only a clear gain counts. */
    double least = 0.95 * estimate(recipe, shape, best);
    for (struct design other = {medium, 1}; other.splits <= most_splits; other.splits++)
        if (estimate(recipe, shape, other) < least) {
            best = other;
            least = estimate(recipe, shape, other);
        }
    return best;
}

static bool reads_vectors(const clatch_operand *input)
{
    return dtype_is_quantised(input->dtype) ||
           has_vectors(input, input->rank - (along_k(input) ? 1 : 2), 4);
}

/* An input without vectors is copied, if each element has enough `uses`. The copy's vectors go
 * across K, so what pads them reaches no output. */
static clatch_status provide_vectors(struct recipe *recipe, clatch_operand *input, int64_t uses,
                                     bool *is_provided)
{
    *is_provided = reads_vectors(input);
    if (*is_provided || uses < USES_TO_REPAY_A_COPY ||
        layout_count(input) < LEAST_COPIED_ELEMENTS || !has_room_for_copy(recipe, input))
        return CLATCH_OK;
    swap_last_axes(input);
    TRY(repack(recipe, input, input->dtype));
    swap_last_axes(input);
    *is_provided = true;
    return CLATCH_OK;
}

clatch_status choose_gemm_portable(struct recipe *recipe, const clatch_task *task)
{
    if (task_operand(task, CLATCH_MATMUL_UP))
        return ungate(recipe, task, choose_gemm_portable);
    const struct matmul_shape shape = matmul_shape(task);
    clatch_task ready = *task;
    clatch_operand *a = &ready.operands[CLATCH_OPERAND_IN], *b = &ready.operands[CLATCH_MATMUL_B];
    bool a_has_vectors, b_has_vectors;
    TRY(provide_vectors(recipe, a, shape.n, &a_has_vectors));
    TRY(provide_vectors(recipe, b, shape.m, &b_has_vectors));
    const struct design design = design_for(recipe, shape);
    const int32_t *sizes = design.sizes;
    const int64_t tiles = tile_count(shape, sizes[GEMM_TILE_M], sizes[GEMM_TILE_N]);
    const struct tiling tiling = {group_of(sizes), tiles, design.splits, sizes[GEMM_TILE_K]};
    struct launch *launch;
    TRY(add_matmul_launch(recipe, &gemm_kernel, &ready, tiling, &launch));
    define_sizes(launch, PROBLEM_GEMM_LARGE, sizes);
    define(launch, "A_ALONG_K", along_k(a));
    define(launch, "B_ALONG_K", along_k(b));
    define(launch, "A_VECTOR", a_has_vectors);
    define(launch, "B_VECTOR", b_has_vectors);
    define(launch, "BLOCKS_ALIGNED", blocks_aligned(b));
    return CLATCH_OK;
}
