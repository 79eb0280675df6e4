/* What a row of formats.h says of a format, and the parts of its decoder and encoder that follow
 * from that. A block has a code for each weight, and a scaling for each group of weights. */
#pragma once

#include "base/half.h"

#include <stdbool.h>
#include <stddef.h>

/* A decoder that is given a constant row becomes a loop for that format alone. The CPU's loops
 * define SIMD before this, so that theirs use vectors. */
#define DECODER static inline __attribute__((always_inline))
#define EACH_GROUP _Pragma("GCC unroll 16")
#ifdef __clang__
/* It is only a hint, which a decoder cannot follow where its row is no constant. */
#pragma clang diagnostic ignored "-Wpass-failed"
#endif
#ifndef SIMD
#define SIMD
#endif

/* Some bits of every code, from byte `offset` on. `width` neighbouring weights take the lowest
 * bits of as many bytes, the next ones the bits above those, and so on until the bytes are full. */
struct bit_plane {
    ptrdiff_t offset, bits, width;
};

struct weight_format {
    /* That of its file in kernels/formats/. */
    const char *name;
    int block_length, block_bytes;
    /* One block. The encoder is given zeroed bytes. */
    void (*decode)(const struct weight_format *format, float *values, const uint8_t *block);
    void (*encode)(const struct weight_format *format, uint8_t *block, const float *values);
    /* The level that a code stands for: its entry in `levels`, or without those its distance from
     * `zero_code`. Signed codes are stored as that level, in two's complement. Kernels hold every
     * level as its sum with `zero_code`. */
    struct {
        int zero_code;
        bool is_signed;
        const int8_t *levels;
    } codebook;
    struct bit_plane low, high;
    /* Or, in place of codes, points of a grid. */
    const struct grid *grid;
    int group_length;
    bool has_minimums;
    /* Where the block's f16 scale is. With `factors` it is a unit, of which each group's scale is a
     * whole multiple. They are stored like codes, and as signed ones if they fill a byte. */
    ptrdiff_t scale_offset;
    struct {
        struct bit_plane low, high;
    } factors;
    /* The weights that a work-item decodes from the same loads: `length` in all, in strips of
     * `strip_length` whose starts are `strip_distance` apart. No strip leaves its group. */
    struct {
        int length, strip_length, strip_distance;
    } unit;
};

/* weight = scale * level - minimum */
struct scaling {
    float scale, minimum;
};

DECODER float load_f16(const uint8_t *at)
{
    return f16_to_f32((uint16_t)(at[0] | at[1] << 8));
}

/* Returns the value as it was rounded. */
static inline float store_f16(uint8_t *at, float value)
{
    memcpy(at, &(uint16_t){f32_to_f16(value)}, sizeof(uint16_t));
    return load_f16(at);
}

/* Stores the f16 of which the largest of `values` is `most` times as large. */
static inline float store_unit(uint8_t *at, const float *values, int count, float most)
{
    float largest = 0;
    for (int i = 0; i < count; i++)
        largest = fmaxf(largest, fabsf(values[i]));
    return store_f16(at, largest / most);
}

DECODER ptrdiff_t plane_byte(struct bit_plane plane, ptrdiff_t weight)
{
    return plane.offset + weight / plane.width * plane.bits / 8 * plane.width +
           weight % plane.width;
}

DECODER int plane_shift(struct bit_plane plane, ptrdiff_t weight)
{
    return (int)(weight / plane.width * plane.bits % 8);
}

/* The bits of weight `first + i`, where these weights lie side by side, or in 16 single bits.
 * Vectors of bytes have no shifts by differing counts, so those bits are found by masks. */
DECODER int load_bits(struct bit_plane plane, const uint8_t *block, ptrdiff_t first, int i)
{
    static const uint8_t masks[24] = {[8] = 1, 2, 4, 8, 16, 32, 64, 128};
    if (plane.bits == 0)
        return 0;
    const uint8_t *at = block + plane_byte(plane, first);
    return plane.width == 1 ? ((at[0] & masks[i + 8]) | (at[1] & masks[i])) != 0
                            : at[i] >> plane_shift(plane, first) & ((1 << plane.bits) - 1);
}

/* The same for any one item. */
DECODER int load_item(struct bit_plane plane, const uint8_t *block, ptrdiff_t item)
{
    if (plane.bits == 0)
        return 0;
    return block[plane_byte(plane, item)] >> plane_shift(plane, item) & ((1 << plane.bits) - 1);
}

static inline void store_bits(struct bit_plane plane, uint8_t *block, ptrdiff_t weight, int bits)
{
    if (plane.bits)
        block[plane_byte(plane, weight)] |= (bits & ((1 << plane.bits) - 1))
                                            << plane_shift(plane, weight);
}

DECODER int level_of(const struct weight_format *format, int code)
{
    return format->codebook.levels ? format->codebook.levels[code]
                                   : code - format->codebook.zero_code;
}

DECODER void decode_group(const struct weight_format *format, float *restrict values,
                          const uint8_t *restrict block, ptrdiff_t group, struct scaling scaling)
{
    const int length = format->group_length;
    const int side_by_side = format->low.width < length ? (int)format->low.width : length;
    EACH_GROUP
    for (ptrdiff_t done = 0; done < length; done += side_by_side) {
        const ptrdiff_t first = group * length + done;
        SIMD
        for (int i = 0; i < side_by_side; i++) {
            const int code = load_bits(format->low, block, first, i) |
                             load_bits(format->high, block, first, i) << format->low.bits;
            const int level = format->codebook.is_signed ? (int8_t)code : level_of(format, code);
            values[first + i] = scaling.scale * (float)level - scaling.minimum;
        }
    }
}

static inline int highest_code(const struct weight_format *format)
{
    return (1 << (format->low.bits + format->high.bits)) - 1;
}

/* The whole number from 0 to `most` that is nearest to `origin + value / step`. */
static inline int nearest_steps(float value, float step, int origin, int most)
{
    const float steps = (step == 0 ? 0 : value / step) + (float)origin;
    return steps > (float)most ? most : steps > 0 ? (int)(steps + 0.5f) : 0;
}

/* The first of the codes whose levels are nearest. */
static inline int nearest_code(const struct weight_format *format, float value, float scale)
{
    if (!format->codebook.levels)
        return nearest_steps(value, scale, format->codebook.zero_code, highest_code(format));
    const float wanted = scale == 0 ? 0 : value / scale;
    int best = 0;
    for (int code = 1; code <= highest_code(format); code++)
        if (fabsf((float)level_of(format, code) - wanted) <
            fabsf((float)level_of(format, best) - wanted))
            best = code;
    return best;
}

static inline void store_code(const struct weight_format *format, uint8_t *block, ptrdiff_t weight,
                              int code)
{
    store_bits(format->low, block, weight,
               format->codebook.is_signed ? level_of(format, code) : code);
    store_bits(format->high, block, weight, code >> format->low.bits);
}

static inline void encode_group(const struct weight_format *format, uint8_t *block,
                                const float *values, ptrdiff_t group, struct scaling scaling)
{
    for (ptrdiff_t i = group * format->group_length; i < (group + 1) * format->group_length; i++)
        store_code(format, block, i,
                   nearest_code(format, values[i] + scaling.minimum, scaling.scale));
}

/* A scaling whose levels reach zero and all the group's values. Without minimums the largest value
 * gets the lowest level, which may have no opposite. */
static inline struct scaling fit_group(const struct weight_format *format, const float *values,
                                       ptrdiff_t group)
{
    float least = 0, most = 0;
    for (ptrdiff_t i = group * format->group_length; i < (group + 1) * format->group_length; i++) {
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
    }
    if (format->has_minimums)
        return (struct scaling){(most - least) / (float)highest_code(format), -least};
    int lowest = 0;
    for (int code = 0; code <= highest_code(format); code++)
        lowest = level_of(format, code) < lowest ? level_of(format, code) : lowest;
    return (struct scaling){(most > -least ? most : least) / (float)lowest, 0};
}
