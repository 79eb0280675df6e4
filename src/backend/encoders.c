#include "backend/encoders.h"

#include "backend/decoders.h"

enum {
    MOST_GROUPS = 16,
    E4M3_LARGEST = 0x7e,
    E4M3_NAN = 0x7f,
};

/* The code whose rising level is nearest, or the upper of two. */
static int code_by_midpoints(const struct weight_format *format, float wanted)
{
    int code = 0;
    for (int i = 0; i < highest_code(format); i++)
        code += 2 * wanted >= (float)(level_of(format, i) + level_of(format, i + 1));
    return code;
}

/* The codes come from the scale before it is rounded to f16. With a codebook, the scale is then
 * fitted to them by least squares, with each error weighted by its value's square. */
void encode_like_ggml(const struct weight_format *format, uint8_t *block, const float *values)
{
    float least = values[0], most = values[0], peak = 0, poison = 0;
    for (int i = 0; i < format->block_length; i++) {
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
        peak = fabsf(values[i]) > fabsf(peak) ? values[i] : peak;
        poison += 0 * values[i];
    }
    const bool is_signed = format->codebook.is_signed;
    const float top = (float)highest_code(format), zero = (float)format->codebook.zero_code;
    const float origin = format->has_minimums ? least : 0;
    float scale = format->has_minimums ? (most - least) / top
                  : is_signed          ? fabsf(peak) / (top - zero)
                                       : peak / (float)level_of(format, 0);
    const float steps = scale == 0 ? 0 : is_signed ? (top - zero) / fabsf(peak) : 1 / scale;

    float products = 0, squares = 0;
    for (int i = 0; i < format->block_length; i++) {
        const float value = values[i] - origin, scaled = fmaf(value, steps, 0);
        const float even_code = is_signed ? rintf(scaled) + zero : scaled + (zero + 0.5f);
        const int code = format->codebook.levels ? code_by_midpoints(format, scaled)
                                                 : (int)fminf(fmaxf(even_code, 0), top);
        store_code(format, block, i, code);
        const float level = (float)level_of(format, code), weighted = value * value * level;
        products += weighted * value;
        squares += weighted * level;
    }
    if (format->codebook.levels)
        scale = squares > 0 ? products / squares : 0;
    store_f16(block, isnan(poison) ? poison : scale);
    if (format->has_minimums)
        store_f16(block + 2, least);
}

/* Rounds to nearest, ties to even, and saturates. */
static uint8_t e4m3_of(float value)
{
    if (isnan(value))
        return E4M3_NAN;
    const float size = fminf(fabsf(value), e4m3_size(E4M3_LARGEST));
    const uint32_t bits = f32_bits(size);
    const uint32_t code = size < 0x1p-6f ? (uint32_t)rintf(size * 0x1p9f)
                                         : (bits - (120U << 23) + 0x7ffff + (bits >> 20 & 1)) >> 20;
    return (uint8_t)(f32_bits(value) >> 31 << 7 | code);
}

void encode_f8_e4m3(const struct weight_format *format, uint8_t *block, const float *values)
{
    for (int i = 0; i < format->block_length; i++)
        block[i] = e4m3_of(values[i]);
}

void encode_one_scale(const struct weight_format *format, uint8_t *block, const float *values)
{
    const float scale = store_f16(block + format->scale_offset, fit_group(format, values, 0).scale);
    encode_group(format, block, values, 0, (struct scaling){scale, 0});
}

void encode_wide(const struct weight_format *format, uint8_t *block, const float *values)
{
    const struct scaling scaling = fit_group(format, values, 0);
    memcpy(block, &scaling, sizeof scaling);
    encode_group(format, block, values, 0, scaling);
}

/* The scales, and then the minimums, that the groups want. Returns their count. */
static int fit_groups(const struct weight_format *format, const float *values,
                      float wanted[2][MOST_GROUPS])
{
    const int count = format->block_length / format->group_length;
    for (int group = 0; group < count; group++) {
        const struct scaling fit = fit_group(format, values, group);
        wanted[0][group] = fit.scale;
        wanted[1][group] = fit.minimum;
    }
    return count;
}

void encode_factors(const struct weight_format *format, uint8_t *block, const float *values)
{
    float wanted[2][MOST_GROUPS];
    const int count = fit_groups(format, values, wanted), zero = (1 << factor_bits(format)) / 2;
    const float unit = store_unit(block + format->scale_offset, wanted[0], count, (float)zero - 1);
    for (int group = 0; group < count; group++) {
        const int bits = nearest_steps(wanted[0][group], unit, zero, 2 * zero - 1);
        store_bits(format->factors.low, block, group,
                   factor_bits(format) == 8 ? bits - zero : bits);
        store_bits(format->factors.high, block, group, bits >> format->factors.low.bits);
        encode_group(format, block, values, group, factor_scaling(format, block, group));
    }
}

void encode_q2_k(const struct weight_format *format, uint8_t *block, const float *values)
{
    float wanted[2][MOST_GROUPS];
    const int count = fit_groups(format, values, wanted);
    for (ptrdiff_t which = 0; which < 2; which++) {
        const float unit =
            store_unit(block + format->scale_offset + 2 * which, wanted[which], count, 15);
        for (int group = 0; group < count; group++)
            block[group] |= nearest_steps(wanted[which][group], unit, 0, 15) << 4 * which;
    }
    for (int group = 0; group < count; group++)
        encode_group(format, block, values, group, q2_k_scaling(format, block, group));
}

void encode_eight_groups(const struct weight_format *format, uint8_t *block, const float *values)
{
    float wanted[2][MOST_GROUPS] = {{0}};
    const int count = fit_groups(format, values, wanted);
    for (ptrdiff_t which = 0; which < 2; which++) {
        const float unit = store_unit(block + 2 * which, wanted[which], count, 63);
        for (ptrdiff_t group = 0; group < count / 2; group++) {
            const int first = nearest_steps(wanted[which][group], unit, 0, 63);
            const int last = nearest_steps(wanted[which][group + count / 2], unit, 0, 63);
            block[4 + 4 * which + group] = (uint8_t)(first | last >> 4 << 6);
            block[12 + group] |= (last & 15) << 4 * which;
        }
    }
    for (int group = 0; group < count; group++)
        encode_group(format, block, values, group, six_bit_scaling(block, group));
}

/* The scale is the power of two above the wanted one. */
void encode_mxfp4(const struct weight_format *format, uint8_t *block, const float *values)
{
    block[0] = (uint8_t)((f32_bits(fabsf(fit_group(format, values, 0).scale)) >> 23) + 2);
    encode_group(format, block, values, 0, mxfp4_scaling(block));
}

void encode_nvfp4(const struct weight_format *format, uint8_t *block, const float *values)
{
    for (int group = 0; group < format->block_length / format->group_length; group++) {
        block[group] = e4m3_of(2 * fabsf(fit_group(format, values, group).scale));
        encode_group(format, block, values, group, nvfp4_scaling(block, group));
    }
}

void encode_tq1_0(const struct weight_format *format, uint8_t *block, const float *values)
{
    const float scale = store_unit(block + format->scale_offset, values, format->block_length, 1);
    for (const struct ternary_stretch *at = tq1_0_stretches; at < tq1_0_stretches + 3; at++)
        for (int i = 0; i < at->bytes; i++) {
            int number = 0, whole = 1;
            for (int digit = 0; digit < at->digits; digit++, whole *= 3)
                number =
                    3 * number +
                    nearest_steps(values[at->first_weight + digit * at->bytes + i], scale, 1, 2);
            block[at->offset + i] = (uint8_t)((256 * number + whole - 1) / whole);
        }
}
