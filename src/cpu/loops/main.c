/* The build names the table, and sets the instruction set, for each of its compilations. */
#include "cpu/loops.h"
#include "cpu/loops/casts.h"
#include "cpu/loops/moves.h"
#include "cpu/loops/products.h"
#include "cpu/loops/scaling.h"
#include "cpu/loops/slides.h"
#include "cpu/loops/sums.h"

/* Last, since it gives libm's names other meanings. */
#include "cpu/loops/converting.h"

#ifndef LOOPS_TABLE
#define LOOPS_TABLE loops_baseline
#endif

const struct loops LOOPS_TABLE = {
    .cast = cast,
    .move = move,
    .apply = apply,
    .apply_converting = apply_converting,
    .scale = scale,
    .add_scaled = add_scaled,
    .clamp = clamp,
    .divide = divide,
    .normalise = normalise,
    .exponentiate = exponentiate,
    .fold = fold,
    .accumulate = accumulate,
    .dot = dot,
    .fold_halves = fold_halves,
    .dot_halves = dot_halves,
    .normalise_to_halves = normalise_to_halves,
    .deviate = deviate,
    .find = find,
    .slide = slide,
    .sweep = sweep_tiles,
    .lanes = LANES,
    .tile_columns = TILE_COLUMNS,
};
