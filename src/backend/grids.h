/* The formats that give 4 or 8 neighbouring weights one number: that of a point in a fixed grid.
 * weight = unit * (2 * factor + 1) * step * level, where signs or a move change the point's level.
 */
#pragma once

#include "backend/encoders.h"

/* Items of `bits` each. `per_record` of them lie `step` apart from bit `first` on, and the next
 * ones `record` further. Without `per_record` the items are packed. */
struct bit_field {
    int first, bits, per_record, step, record;
};

struct grid {
    /* Nibble i of a point numbers the level of its weight i. With 8 weights it has 2 bits for that,
     * and above them 2 for weight i + 4. */
    const uint16_t *points;
    int point_length;
    int8_t levels[8];
    float step;
    /* The low and high bits of each point's number, each group's factor, and the nibbles of the
     * block's f16 unit. */
    struct bit_field low, high, factor, unit;
    /* For each 8 weights. If there are only 7 signs, the last makes their count even. A move adds 1
     * to the levels, or if it is set takes 1 away. */
    struct bit_field signs, move;
};

extern const struct grid iq2_xxs_grid, iq2_xs_grid, iq2_s_grid, iq3_xxs_grid, iq3_s_grid,
    iq1_s_grid, iq1_m_grid;

void decode_grid(const struct weight_format *format, float *values, const uint8_t *block);

/* Only for test data: it scales each group by its largest value, and tries every point. */
block_encoder encode_grid;
