#include "ops/groups.h"

enum values {
    /* Fractions, or integers of any size. For a product, near 1 or odd. */
    ORDINARY,
    /* Their sums are exact, and their extremes tie. */
    WHOLE_NUMBERS,
    /* All on the far side of 0, so that a maximum or minimum that starts from 0 shows. */
    ONE_SIGN,
    WITH_NANS,
    WITH_INFINITY,
    /* All at the end of the type's range from which a maximum or minimum might start. */
    FAR_END,
    /* One element decides `all` or `any`. */
    ONE_EXCEPTION,
    /* Their squares and exponentials overflow or vanish. */
    HUGE_VALUES,
    TINY_VALUES,
    /* The variance is lost from a sum of plain squares. */
    LARGE_MEAN,
};

static const char *const names[] = {"sum",    "mean", "min", "max",       "prod", "var", "argmin",
                                    "argmax", "all",  "any", "logsumexp", "nrm2", "asum"};

struct variant {
    clatch_reduction reduction;
    struct form out, x;
};

static bool seeks_greatest(clatch_reduction reduction)
{
    return reduction == CLATCH_REDUCE_MAX || reduction == CLATCH_REDUCE_ARGMAX ||
           reduction == CLATCH_REDUCE_LOGSUMEXP;
}

/* No product of some of `count` of these overflows, vanishes or wraps to 0. */
static long double random_factor(struct variant variant, int64_t count)
{
    struct random *random = case_random();
    const int sign = format_least(variant.x.dtype) < 0 && random_below(random, 2) ? -1 : 1;
    if (format_is_float(variant.x.dtype))
        return sign * exp(random_between(random, -1, 1) / sqrt((double)count));
    if (format_is_float(variant.out.dtype))
        return sign * (random_below(random, count) < 2 ? 3 : 1);
    return format_wrap(variant.x.dtype, random_bits(random) | 1);
}

static long double random_element(struct variant variant, enum values values, int64_t count)
{
    const clatch_dtype dtype = variant.x.dtype;
    const bool greatest = seeks_greatest(variant.reduction), is_float = format_is_float(dtype);
    const double fraction = random_between(case_random(), -1, 1);
    if (variant.reduction == CLATCH_REDUCE_PROD)
        return random_factor(variant, count);
    switch (values) {
    case WHOLE_NUMBERS:
        return fmaxl(format_least(dtype), floor(2.5 * fraction + 1.5));
    case ONE_SIGN:
        return (is_float ? 1 : 30) * (fraction + (greatest ? -2 : 2));
    case FAR_END:
        return (greatest ? format_least(dtype) : format_most(dtype)) * (is_float ? INFINITY : 1);
    case ONE_EXCEPTION:
        return variant.reduction == CLATCH_REDUCE_ALL ? 1 : -0.0;
    case HUGE_VALUES:
        return fraction * format_most(dtype) / 512;
    case TINY_VALUES:
        return fraction * format_least_normal(dtype) * 4;
    case LARGE_MEAN:
        return fraction + 1 / sqrtl(format_ulp(dtype, 1)) * 4;
    default:
        return is_float ? fraction : random_wide_value(dtype, case_random());
    }
}

static struct test_tensor *reduced_input(struct variant variant, struct shape shape,
                                         enum values values, int64_t outputs)
{
    struct test_tensor *x = case_output("x", variant.x, shape);
    for (int64_t i = 0; i < x->count; i++)
        tensor_set(x, i, random_element(variant, values, x->count / outputs));
    if (values != WITH_NANS && values != WITH_INFINITY && values != ONE_EXCEPTION)
        return x;
    /* As the only nonzero element, one whose low bits are all 0. */
    const long double exception = variant.reduction == CLATCH_REDUCE_ALL ? 0
                                  : format_is_float(x->form.dtype)
                                      ? format_least_normal(x->form.dtype)
                                      : ldexpl(1, format_bits(x->form.dtype) - 2);
    for (int64_t i = 0; x->count && i < (values == WITH_NANS ? outputs + 1 : (outputs + 1) / 2);
         i++)
        tensor_set(x, random_below(case_random(), x->count),
                   values == WITH_NANS       ? NAN
                   : values == ONE_EXCEPTION ? exception
                   : i % 2                   ? -INFINITY
                                             : INFINITY);
    return x;
}

/* Bit i of `axes` says whether axis i is reduced. */
static void check_reduce(struct variant variant, struct shape shape, unsigned axes,
                         enum values values)
{
    if (!case_begin(shape_count(&shape), "%s of %s %s, axis bits %u, values %d",
                    names[variant.reduction], clatch_dtype_name(variant.x.dtype), shape_text(shape),
                    axes, values))
        return;
    const bool keep_axes = random_below(case_random(), 2);
    struct shape reduced = {0};
    int list[CLATCH_MAX_RANK], count = 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (axes >> axis & 1)
            list[count++] = keep_axes ? axis : axis - shape.rank;
        if (keep_axes || !(axes >> axis & 1))
            reduced = shape_with(reduced, axes >> axis & 1 ? 1 : shape.lengths[axis]);
    }
    struct test_tensor *x = reduced_input(variant, shape, values, shape_count(&reduced));
    struct test_tensor *out = case_output("out", variant.out, reduced);
    const double correction =
        variant.reduction == CLATCH_REDUCE_VAR ? (double)random_below(case_random(), 4) / 2 : 0;
    reference_reduce(variant.reduction, out, x, axes, correction);
    CASE_RUN(
        correction != 0
            ? clatch_variance(test_stream(), out->view, x->view, count, list, correction)
            : clatch_reduce(test_stream(), variant.reduction, out->view, x->view, count, list));
}

static const int64_t lengths[] = {1, 2, 7, 8, 9, 255, 256, 257, 1025, 4096, 70000};

START_TEST(sums_lose_no_term)
{
    const struct variant sum = {CLATCH_REDUCE_SUM, F32(DENSE), F32(DENSE)};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        check_reduce(sum, SHAPE(3, lengths[i]), 2, WHOLE_NUMBERS);
        check_reduce(sum, SHAPE(lengths[i], 12), 1, WHOLE_NUMBERS);
        check_reduce(sum, SHAPE(12, lengths[i]), 1, WHOLE_NUMBERS);
        check_reduce(sum, SHAPE(3, lengths[i]), 3, WHOLE_NUMBERS);
    }
    check_reduce(sum, SHAPE(70000, 3), 2, WHOLE_NUMBERS);
    for (unsigned axes = 1; cases_include_large() && axes <= 3; axes++)
        check_reduce(sum, SHAPE(300, 14336), axes, WHOLE_NUMBERS);
}
END_TEST

static bool suits(struct variant variant, enum values values)
{
    const clatch_reduction reduction = variant.reduction;
    const bool is_float = format_is_float(variant.x.dtype);
    switch (values) {
    case WITH_NANS:
    case WITH_INFINITY:
        return is_float;
    case FAR_END:
        return seeks_greatest(reduction) || reduction == CLATCH_REDUCE_MIN ||
               reduction == CLATCH_REDUCE_ARGMIN;
    case ONE_EXCEPTION:
        return reduction == CLATCH_REDUCE_ALL || reduction == CLATCH_REDUCE_ANY;
    case HUGE_VALUES:
    case TINY_VALUES:
        return is_float &&
               (reduction == CLATCH_REDUCE_NRM2 || reduction == CLATCH_REDUCE_LOGSUMEXP);
    case LARGE_MEAN:
        return is_float && (reduction == CLATCH_REDUCE_VAR || reduction == CLATCH_REDUCE_LOGSUMEXP);
    case ORDINARY:
        /* The squares of the widest integers add up past the range of f32. */
        return reduction != CLATCH_REDUCE_VAR || is_float || format_bits(variant.x.dtype) < 64 ||
               variant.out.dtype == CLATCH_F64;
    default:
        return true;
    }
}

/* Along rows or down columns, on every kind of values that tells something. */
static void check_values(struct variant variant, bool outer, int64_t length)
{
    for (enum values values = ORDINARY; values <= LARGE_MEAN; values++)
        if (suits(variant, values))
            check_reduce(variant, outer ? SHAPE(length, 5) : SHAPE(3, length), outer ? 1 : 2,
                         values);
}

START_TEST(reductions_over_inner_and_outer_axes)
{
    static const struct {
        struct variant variant;
        bool outer;
        /* Also runs at a length that is split into parts, which takes more kernels. */
        bool split;
    } variants[] = {
        {{CLATCH_REDUCE_MEAN, F16(DENSE), F16(DENSE)}, false, true},
        {{CLATCH_REDUCE_MEAN, F32(STEPPED), BF16(UNALIGNED)}, true, true},
        {{CLATCH_REDUCE_MAX, F32(DENSE), F32(PADDED)}, false, true},
        {{CLATCH_REDUCE_MIN, BF16(REVERSED), F32(DENSE)}, true, false},
        {{CLATCH_REDUCE_VAR, F32(DENSE), F32(DENSE)}, false, true},
        {{CLATCH_REDUCE_ARGMAX, I64(DENSE), F32(DENSE)}, false, true},
        {{CLATCH_REDUCE_LOGSUMEXP, F32(DENSE), F32(DENSE)}, true, true},
        {{CLATCH_REDUCE_NRM2, F32(DENSE), F32(DENSE)}, false, true},
        {{CLATCH_REDUCE_NRM2, F64(DENSE), F64(REVERSED)}, true, false},
        {{CLATCH_REDUCE_ARGMIN, I32(DENSE), U64(REVERSED)}, true, false},
        {{CLATCH_REDUCE_SUM, I64(DENSE), I8(DENSE)}, false, false},
        {{CLATCH_REDUCE_PROD, U32(DENSE), U16(STEPPED)}, false, false},
        {{CLATCH_REDUCE_ALL, BOOL(DENSE), BOOL(DENSE)}, false, false},
        {{CLATCH_REDUCE_ANY, BOOL(DENSE), F16(DENSE)}, true, false},
        {{CLATCH_REDUCE_ASUM, F64(DENSE), I32(DENSE)}, false, false},
    };
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        check_values(variants[v].variant, variants[v].outer, 16);
        check_values(variants[v].variant, variants[v].outer, 304);
        if (variants[v].split || cases_sweep()) {
            check_values(variants[v].variant, variants[v].outer, 3904);
            check_values(variants[v].variant, variants[v].outer, 20000);
        }
        for (unsigned axes = 1; cases_include_large() && axes <= 3; axes++)
            check_reduce(variants[v].variant, SHAPE(136, 4104), axes, WHOLE_NUMBERS);
    }
}
END_TEST

/* One of the outputs that the reduction takes. */
static struct form random_output(struct random *random, clatch_reduction reduction, clatch_dtype x)
{
    switch (reduction) {
    case CLATCH_REDUCE_ARGMIN:
    case CLATCH_REDUCE_ARGMAX:
        return random_index_form(random);
    case CLATCH_REDUCE_ALL:
    case CLATCH_REDUCE_ANY:
        return random_form(random, FORMAT_BOOL, FORMAT_BOOL);
    case CLATCH_REDUCE_MIN:
    case CLATCH_REDUCE_MAX:
        return random_form(random, format_class_of(x), FORMAT_FLOAT);
    case CLATCH_REDUCE_SUM:
    case CLATCH_REDUCE_PROD:
        return random_form(random, format_is_float(x) ? FORMAT_FLOAT : FORMAT_INTEGER,
                           FORMAT_FLOAT);
    default:
        return random_form(random, FORMAT_FLOAT, FORMAT_FLOAT);
    }
}

START_TEST(every_reduction_on_every_type)
{
    struct random random = {8};
    for (clatch_reduction reduction = 0; reduction < COUNT_OF(names); reduction++)
        for (int i = 0; i < PLAIN_TYPE_COUNT; i++) {
            const clatch_dtype dtype = plain_types[i];
            struct variant variant = {
                reduction, random_output(&random, reduction, dtype), {dtype, DENSE}};
            /* An output as precise as the input hides no error, and can hold extreme values. */
            if (format_is_float(variant.out.dtype) && format_is_float(dtype))
                variant.out.dtype = working_type(dtype);
            check_values(variant, (reduction + i) % 2, 301);
        }
}
END_TEST

/* The CPU reads rows of 128 or more where they lie, 1,024 at a time. */
START_TEST(reductions_of_16_bit_floats_around_tiles)
{
    static const int64_t columns[] = {127, 128, 129, 1023, 1024, 1025};
    for (clatch_reduction reduction = 0; reduction < COUNT_OF(names); reduction++)
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            struct random random = {i};
            const clatch_dtype dtype = (i + reduction) % 2 ? CLATCH_F16 : CLATCH_BF16;
            struct variant variant = {
                reduction, random_output(&random, reduction, dtype), {dtype, DENSE}};
            if (format_is_float(variant.out.dtype))
                variant.out.dtype = CLATCH_F32;
            check_values(variant, false, columns[i]);
        }
}
END_TEST

START_TEST(reductions_over_scattered_or_empty_axes)
{
    const struct variant sum = {CLATCH_REDUCE_SUM, F32(DENSE), F32(DENSE)};
    check_reduce(sum, SHAPE(5, 6, 7, 9), 5, ORDINARY);
    check_reduce(sum, SHAPE(5, 6, 7, 9), 10, ORDINARY);
    check_reduce(sum, SHAPE(5, 9), 0, ORDINARY);
    check_reduce(sum, SHAPE(4, 0), 2, ORDINARY);
    check_reduce(sum, SHAPE(4, 0), 1, ORDINARY);
    check_reduce((struct variant){CLATCH_REDUCE_MEAN, F16(DENSE), F16(DENSE)}, SHAPE(4, 0), 2,
                 ORDINARY);
    check_reduce((struct variant){CLATCH_REDUCE_MAX, F16(DENSE), F16(REVERSED)}, SHAPE(5, 6, 70), 7,
                 ONE_SIGN);
    check_reduce((struct variant){CLATCH_REDUCE_ARGMAX, I64(DENSE), I16(TRANSPOSED)},
                 SHAPE(2, 3, 2, 3, 2, 3, 2, 3), 0xd5, WHOLE_NUMBERS);
    struct random random = {9};
    for (clatch_reduction reduction = CLATCH_REDUCE_PROD;
         cases_sweep() && reduction < COUNT_OF(names); reduction++) {
        const struct variant variant = {reduction, random_output(&random, reduction, CLATCH_F32),
                                        F32(DENSE)};
        check_reduce(variant, SHAPE(4, 1), 2, ORDINARY);
        if (reduction != CLATCH_REDUCE_ARGMIN && reduction != CLATCH_REDUCE_ARGMAX)
            check_reduce(variant, SHAPE(4, 0), 2, ORDINARY);
    }
}
END_TEST

START_TEST(reductions_at_random)
{
    struct random random = {3};
    for (int i = 0; i < 3 * cases_random_count(); i++) {
        struct variant variant = {.reduction = i % COUNT_OF(names)};
        variant.x = random_form(&random, i % 2 ? FORMAT_FLOAT : FORMAT_BOOL, FORMAT_FLOAT);
        variant.out = random_output(&random, variant.reduction, variant.x.dtype);
        struct shape shape = random_shape(&random, 1 + (int)random_below(&random, 5), 3);
        shape.lengths[random_below(&random, shape.rank)] +=
            random_below(&random, 6000 / shape_count(&shape));
        const unsigned axes = 1 + random_below(&random, (1 << shape.rank) - 1);
        enum values values;
        do
            values = random_below(&random, LARGE_MEAN + 1);
        while (!suits(variant, values));
        check_reduce(variant, shape, axes, values);
    }
}
END_TEST

void add_reduce_tests(Suite *suite)
{
    ADD_TEST(suite, sums_lose_no_term);
    ADD_TEST(suite, reductions_over_inner_and_outer_axes);
    ADD_TEST(suite, reductions_over_scattered_or_empty_axes);
    ADD_TEST(suite, reductions_at_random);
    if (cases_sweep())
        ADD_TEST(suite, every_reduction_on_every_type);
    if (cases_sweep())
        ADD_TEST(suite, reductions_of_16_bit_floats_around_tiles);
}
