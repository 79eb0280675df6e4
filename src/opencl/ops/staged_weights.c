#include "opencl/ops/staged_weights.h"

#include "opencl/ops/matmul.h"

enum {
    LONGEST_STAGE = 256,
    STEP_LENGTH = 128,
    MOST_STEP_ROWS = 32,
    ALIGNMENT = 128,
    /* What a kernel notes of each row of x. */
    ROW_NOTE_BYTES = 24,
};

static bool has_aligned_stages(const clatch_operand *weights, int64_t length)
{
    return !weights || (runs_aligned(weights, weights->rank - 1, 16) &&
                        dtype_bytes(weights->dtype, length) % 16 == 0);
}

static int64_t step_rows(const struct staging *staging)
{
    return min_i64(staging->tile, MOST_STEP_ROWS);
}

static int64_t weight_rows(const struct staging *staging)
{
    return STAGING_GROUP / 32 * staging->warp_rows;
}

static int64_t local_bytes(const struct staging *staging)
{
    return weight_rows(staging) * staging->row_bytes +
           2 * dtype_bytes(CLATCH_BF16, step_rows(staging) * STEP_LENGTH) +
           staging->tile * ROW_NOTE_BYTES + 2 * ALIGNMENT;
}

struct staging plan_staging(const struct recipe *recipe, const clatch_operand *weights,
                            const clatch_operand *up, int64_t tile, int64_t most_warp_rows)
{
    const int64_t shortest = max_i64(STEP_LENGTH, dtype_traits(weights->dtype)->block_length);
    struct staging staging = {.tile = tile};
    for (staging.warp_rows = most_warp_rows;; staging.warp_rows /= 2)
        for (int64_t length = LONGEST_STAGE; length >= shortest; length /= 2) {
            staging.columns = weight_rows(&staging) / (up ? 2 : 1);
            staging.stage_length = length;
            staging.is_skewed =
                !has_aligned_stages(weights, length) || !has_aligned_stages(up, length);
            staging.row_bytes = bank_spreading_pitch(dtype_bytes(weights->dtype, length) +
                                                     (staging.is_skewed ? 15 : 0));
            if (local_bytes(&staging) <= recipe->device->local_bytes ||
                (staging.warp_rows == NARROW_WARP_ROWS && length == shortest))
                return staging;
        }
}

void define_staging(struct launch *launch, const struct staging *staging)
{
    define(launch, "TILE", staging->tile);
    define(launch, "WARP_ROWS", staging->warp_rows);
    define(launch, "STAGE_LENGTH", staging->stage_length);
    define(launch, "ROW_BYTES", staging->row_bytes);
    define(launch, "STEP_LENGTH", STEP_LENGTH);
    define(launch, "STEP_ROWS", step_rows(staging));
    define(launch, "SKEWED", staging->is_skewed);
    define(launch, "BLOCKS_LOCAL", 1);
    define(launch, "BLOCKS_PADDED", 1);
}
