/* The build names the table, and sets the instruction set, for each of its compilations. */
#include "cpu/loops.h"
#include "cpu/loops/convert.h"
#include "cpu/loops/elementwise.h"
#include "cpu/loops/sums.h"

#ifndef LOOPS_TABLE
#define LOOPS_TABLE loops_portable
#endif

const struct loops LOOPS_TABLE = {
    .widen = widen,
    .narrow = narrow,
    .elementwise = elementwise,
    .scale = scale,
    .add_scaled = add_scaled,
    .exponentiate = exponentiate,
    .fold = fold,
    .accumulate = accumulate,
    .dot = dot,
    .multiply_tile = multiply_tile,
    .tile_rows = TILE_ROWS,
    .tile_columns = TILE_COLUMNS,
};
