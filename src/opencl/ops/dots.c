#include "opencl/ops/dots.h"

enum {
    /* For one work-item of each of a compute unit's groups together. */
    WEIGHTS_IN_FLIGHT = 256,
    MOST_COLUMNS = 128,
    /* Where warps are narrow, several groups stand for one of these. */
    FULL_GROUP = 256,
};

struct dots plan_dots(const struct recipe *recipe, struct matmul_shape shape, clatch_dtype weights,
                      bool is_gated, int64_t groups_per_unit)
{
    const int64_t unit_length = gemv_unit_length(weights), units = shape.k / unit_length;
    const int64_t largest = largest_dots_group(recipe);
    const int64_t lanes =
        round_up(ceil_div(units, ceil_div(units, largest)), recipe->device->features.lane_count);
    const int64_t rows = WEIGHTS_IN_FLIGHT / groups_per_unit / max_i64(16, unit_length);
    const int64_t groups = groups_per_unit * core_count(recipe->device) * FULL_GROUP / largest;
    const int64_t columns = ceil_div(shape.n, max_i64(1, groups / shape.batch));
    return (struct dots){(int)(largest / lanes * lanes), lanes, rows,
                         min_i64(round_up(columns, is_gated ? rows / 2 : rows), MOST_COLUMNS)};
}

void define_dots(struct launch *launch, const struct dots *dots)
{
    define(launch, "ROWS", dots->rows);
    define(launch, "LANES", dots->lanes);
    define(launch, "MOST_COLUMNS", MOST_COLUMNS);
}
