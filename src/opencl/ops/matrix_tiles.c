#include "opencl/ops/matrix_tiles.h"

enum {
    LARGE_TILE = 128,
    /* A warp's columns in a large tile. A lane holds the sums of all its rows for two of them. */
    MOST_WARP_N = 32,
    MOST_LANE_COLUMNS = 2,
};

static int64_t warps_across(const struct matrix_unit *unit)
{
    return LARGE_TILE / min_i64(MOST_LANE_COLUMNS * (int64_t)unit->lanes, MOST_WARP_N);
}

/* With 8 lanes, the sums of 64 rows leave too few registers. */
static int64_t warps_down(const struct matrix_unit *unit)
{
    return unit->lanes == 8 ? 4 : 2;
}

static int64_t side_for(int64_t lines)
{
    return lines > LARGE_TILE / 2 ? LARGE_TILE : LARGE_TILE / 2;
}

clatch_status plan_matrix_tile(const struct recipe *recipe, int64_t rows, int64_t columns,
                               bool is_gated, struct matrix_tile *tile)
{
    const struct matrix_unit *unit = recipe->device->features.matrix;
    const int64_t matrices = is_gated ? 2 : 1;
    tile->group = (int)(warps_down(unit) * warps_across(unit) * unit->lanes);
    tile->m = side_for(rows);
    tile->n = side_for(matrices * columns);
    tile->columns = tile->n / matrices;
    if (tile->group > recipe->group_limit)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "the matrix units need groups of %d", tile->group);
    return CLATCH_OK;
}

void define_matrix_tile(const struct recipe *recipe, struct launch *launch,
                        const struct matrix_tile *tile, clatch_dtype type)
{
    const struct matrix_unit *unit = recipe->device->features.matrix;
    define(launch, "MMA_TYPE", type);
    define(launch, "TILE_M", tile->m);
    define(launch, "TILE_N", tile->n);
    define(launch, "TILE_K", MATRIX_TILE_K);
    define(launch, "WARP_M", tile->m / warps_down(unit));
    define(launch, "WARP_N", tile->n / warps_across(unit));
}
