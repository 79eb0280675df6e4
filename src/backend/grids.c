#include "backend/grids.h"

#define GRID(name) static const uint16_t name
#include "../../kernels/formats/iq1_s.cl"
#include "../../kernels/formats/iq2_s.cl"
#include "../../kernels/formats/iq2_xs.cl"
#include "../../kernels/formats/iq2_xxs.cl"
#include "../../kernels/formats/iq3_s.cl"
#include "../../kernels/formats/iq3_xxs.cl"

enum {
    PIECE = 8,
    MOST_GROUPS = 16,
};

/* clang-format off */
#define BYTE(offset) (8 * (offset))
const struct grid
    iq2_xxs_grid = {iq2_xxs_points, 8, {8, 25, 43}, 0.125f, .low = {BYTE(2), 8, 4, 8, 64},
        .signs = {BYTE(6), 7, 4, 7, 64}, .factor = {BYTE(6) + 28, 4, 1, 0, 64}, .unit = {0, .bits = 4}},
    iq2_xs_grid = {iq2_xs_points, 8, {8, 25, 43}, 0.125f, .low = {BYTE(2), 9, 1, 0, 16},
        .signs = {BYTE(2) + 9, 7, 1, 0, 16}, .factor = {BYTE(66), .bits = 4}, .unit = {0, .bits = 4}},
    iq2_s_grid = {iq2_s_points, 8, {8, 25, 43}, 0.125f, .low = {BYTE(2), .bits = 8}, .high = {BYTE(66), .bits = 2},
        .signs = {BYTE(34), .bits = 8}, .factor = {BYTE(74), .bits = 4}, .unit = {0, .bits = 4}},
    iq3_xxs_grid = {iq3_xxs_points, 4, {4, 12, 20, 28, 36, 44, 52, 62}, 0.25f, .low = {BYTE(2), .bits = 8},
        .signs = {BYTE(66), 7, 4, 7, 32}, .factor = {BYTE(66) + 28, 4, 1, 0, 32}, .unit = {0, .bits = 4}},
    iq3_s_grid = {iq3_s_points, 4, {1, 3, 5, 7, 9, 11, 13, 15}, 1, .low = {BYTE(2), .bits = 8},
        .high = {BYTE(66), .bits = 1}, .signs = {BYTE(74), .bits = 8}, .factor = {BYTE(106), .bits = 4}, .unit = {0, .bits = 4}},
    iq1_s_grid = {iq1_s_points, 8, {-8, 0, 8}, 0.125f, .low = {BYTE(2), .bits = 8},
        .high = {BYTE(34), 3, 4, 3, 16}, .move = {BYTE(34) + 15, 1, 4, 0, 16},
        .factor = {BYTE(34) + 12, 3, 1, 0, 16}, .unit = {0, .bits = 4}},
    iq1_m_grid = {iq1_s_points, 8, {-8, 0, 8}, 0.125f, .low = {0, .bits = 8},
        .high = {BYTE(32), 3, 1, 0, 4}, .move = {BYTE(32) + 3, 1, 1, 0, 4},
        .factor = {BYTE(48), 3, 4, 3, 16}, .unit = {BYTE(48) + 12, 4, 1, 0, 16}};
/* clang-format on */

DECODER int first_bit(const struct bit_field *field, int item)
{
    if (!field->per_record)
        return field->first + item * field->bits;
    return field->first + item / field->per_record * field->record +
           item % field->per_record * field->step;
}

/* No item touches more than two bytes. */
DECODER int load_field(const struct bit_field *field, const uint8_t *block, int item)
{
    if (!field->bits)
        return 0;
    const unsigned bit = first_bit(field, item);
    const int bytes = block[bit / 8] | block[(bit + field->bits - 1) / 8] << 8;
    return bytes >> bit % 8 & ((1 << field->bits) - 1);
}

static void store_field(const struct bit_field *field, uint8_t *block, int item, int value)
{
    for (int i = 0, bit = first_bit(field, item); i < field->bits; i++, bit++)
        block[bit / 8] |= (value >> i & 1) << bit % 8;
}

DECODER int point_level(const struct grid *grid, int number, int i)
{
    const int nibble = grid->points[number] >> 4 * (i % 4);
    return grid->levels[grid->point_length == 4 ? nibble & 7 : nibble >> i / 4 * 2 & 3];
}

DECODER int move_of(const struct grid *grid, const uint8_t *block, int piece)
{
    return grid->move.bits - 2 * load_field(&grid->move, block, piece);
}

DECODER float scale_of(const struct grid *grid, const uint8_t *block, float unit, int group)
{
    return unit * grid->step * (float)(2 * load_field(&grid->factor, block, group) + 1);
}

void decode_grid(const struct weight_format *format, float *restrict values,
                 const uint8_t *restrict block)
{
    const struct grid *grid = format->grid;
    int unit_bits = 0;
    for (int i = 0; i < 4; i++)
        unit_bits |= load_field(&grid->unit, block, i) << 4 * i;
    const float unit = f16_to_f32((uint16_t)unit_bits);
    for (int piece = 0, point = 0; piece < format->block_length / PIECE; piece++) {
        const float scale = scale_of(grid, block, unit, piece * PIECE / format->group_length);
        const int move = move_of(grid, block, piece);
        int signs = load_field(&grid->signs, block, piece), number = 0;
        if (grid->signs.bits == 7)
            signs |= __builtin_parity(signs) << 7;
        EACH_GROUP
        for (int i = 0; i < PIECE; i++) {
            if (i == 0 || i == grid->point_length) {
                number = load_field(&grid->low, block, point) |
                         load_field(&grid->high, block, point) << grid->low.bits;
                point++;
            }
            const int level = point_level(grid, number, i & (grid->point_length - 1)) + move;
            *values++ = scale * (float)(level * (1 - 2 * (signs >> i & 1)));
        }
    }
}

static int nearest_point(const struct grid *grid, const float *wanted)
{
    int best = 0;
    float least = INFINITY;
    for (int number = 0; number < 1 << (grid->low.bits + grid->high.bits); number++) {
        float distance = 0;
        for (int i = 0; i < grid->point_length && distance < least; i++) {
            const float error = (float)point_level(grid, number, i) - wanted[i];
            distance += error * error;
        }
        if (distance < least) {
            least = distance;
            best = number;
        }
    }
    return best;
}

/* Where their count must be even, the smallest value may get the wrong one. */
static int signs_of(const struct grid *grid, const float *values)
{
    int signs = 0, smallest = 0;
    for (int i = 0; i < PIECE && grid->signs.bits; i++) {
        signs |= (values[i] < 0) << i;
        smallest = fabsf(values[i]) < fabsf(values[smallest]) ? i : smallest;
    }
    return grid->signs.bits == 7 ? signs ^ __builtin_parity(signs) << smallest : signs;
}

static void encode_piece(const struct grid *grid, uint8_t *block, const float *values, int piece,
                         float scale)
{
    const int signs = signs_of(grid, values), points = PIECE / grid->point_length;
    store_field(&grid->signs, block, piece, signs);
    float wanted[PIECE];
    for (int i = 0; i < PIECE; i++)
        wanted[i] = (scale == 0 ? 0 : (signs >> i & 1 ? -values[i] : values[i]) / scale) -
                    (float)move_of(grid, block, piece);
    for (int i = 0; i < points; i++) {
        const int number = nearest_point(grid, wanted + (ptrdiff_t)i * grid->point_length);
        store_field(&grid->low, block, piece * points + i, number);
        store_field(&grid->high, block, piece * points + i, number >> grid->low.bits);
    }
}

void encode_grid(const struct weight_format *format, uint8_t *block, const float *values)
{
    const struct grid *grid = format->grid;
    const int groups = format->block_length / format->group_length;
    const int most_factor = (1 << grid->factor.bits) - 1;
    const float reach = grid->step * (float)grid->levels[grid->point_length == 4 ? 7 : 2];
    float wanted[MOST_GROUPS] = {0};
    for (int i = 0; i < format->block_length; i++)
        wanted[i / format->group_length] =
            fmaxf(wanted[i / format->group_length], fabsf(values[i]) / reach);
    uint8_t bytes[2];
    const float unit = store_unit(bytes, wanted, groups, (float)(2 * most_factor + 1));
    for (int i = 0; i < 4; i++)
        store_field(&grid->unit, block, i, bytes[i / 2] >> 4 * (i % 2));
    for (int group = 0; group < groups; group++) {
        store_field(&grid->factor, block, group,
                    nearest_steps(wanted[group] - unit, 2 * unit, 0, most_factor));
        const int first = group * format->group_length, end = first + format->group_length;
        float sum = 0;
        for (int i = first; i < end; i++)
            sum += values[i];
        for (int i = first; i < end; i += PIECE) {
            store_field(&grid->move, block, i / PIECE, sum < 0);
            encode_piece(grid, block, values + i, i / PIECE, scale_of(grid, block, unit, group));
        }
    }
}
