/* RMSNorm, LayerNorm, softmax and RoPE. */
#include "ops/groups.h"

/* `extra` is the weight or the mask. */
struct variant {
    struct form out, x, extra;
};

static void check_norm(struct variant variant, struct shape shape, struct shape weight_shape)
{
    if (!case_begin(shape_count(&shape), "rms_norm of %s", shape_text(shape)))
        return;
    const double epsilon = random_below(case_random(), 2) ? 1e-5 : 0.25;
    struct test_tensor *x = case_input("x", variant.x, shape, 3);
    /* However long the row, its last element matters. */
    tensor_set(x, x->count - 1, 50);
    struct test_tensor *weight = case_input("weight", variant.extra, weight_shape, 2);
    struct test_tensor *out = output_or_in_place(variant.out, shape, x);
    reference_rms_norm(out, x, weight, epsilon);
    CASE_RUN(clatch_rms_norm(test_stream(), out->view, x->view, view_of(weight), epsilon));
}

/* The weight and the bias have one form, but either may be left out. */
static void check_layer_norm(struct variant variant, struct shape shape, struct shape weight_shape,
                             bool weighted, bool biased)
{
    if (!case_begin(shape_count(&shape), "layer_norm of %s", shape_text(shape)))
        return;
    const double epsilon = random_below(case_random(), 2) ? 1e-5 : 0.25;
    struct test_tensor *x = case_input("x", variant.x, shape, 3);
    /* Beside this mean, the first row's variance is lost from a sum of plain squares. */
    for (int64_t i = 0; i < tensor_length(x, 0); i++)
        tensor_set(x, i, x->values[i].value + (variant.x.dtype == CLATCH_F32 ? 3000 : 100));
    tensor_set(x, x->count - 1, 50);
    struct test_tensor *weight =
        weighted ? case_input("weight", variant.extra, weight_shape, 2) : NULL;
    struct test_tensor *bias = biased ? case_input("bias", variant.extra, weight_shape, 2) : NULL;
    struct test_tensor *out = output_or_in_place(variant.out, shape, x);
    reference_layer_norm(out, x, weight, bias, epsilon);
    CASE_RUN(clatch_layer_norm(test_stream(), out->view, x->view, view_of(weight), view_of(bias),
                               epsilon));
}

static void check_softmax(struct variant variant, struct shape shape, struct shape mask_shape)
{
    if (!case_begin(shape_count(&shape), "softmax of %s", shape_text(shape)))
        return;
    const double scale = random_below(case_random(), 2) ? 1 : -0.37;
    struct test_tensor *x = case_input("x", variant.x, shape, 6);
    /* Without its largest score taken off, the first row would overflow or vanish. */
    for (int64_t i = 0; i < tensor_length(x, 0); i++)
        tensor_set(x, i, x->values[i].value + 400);
    tensor_set(x, x->count - 1, 12);
    struct test_tensor *mask = case_mask(variant.extra, mask_shape);
    struct test_tensor *out = output_or_in_place(variant.out, shape, x);
    reference_softmax(out, x, mask, scale);
    CASE_RUN(clatch_softmax(test_stream(), out->view, x->view, view_of(mask), scale));
}

static void check_both(struct variant variant, int64_t batch, int64_t rows, int64_t length)
{
    check_norm(variant, SHAPE(batch, rows, length), SHAPE(length));
    check_softmax(variant, SHAPE(batch, rows, length), SHAPE(rows, length));
}

START_TEST(rows_of_every_length)
{
    static const int64_t lengths[] = {1, 3, 4, 5, 8, 9, 81, 255, 256, 257, 1024, 1025, 4096, 70000};
    const struct variant plain = {F32(DENSE), F32(DENSE), F32(DENSE)};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        check_both(plain, 1, 4, lengths[i]);
        check_layer_norm(plain, SHAPE(4, lengths[i]), SHAPE(lengths[i]), true, true);
    }
    check_both(plain, 1, 70000, 4);
}
END_TEST

/* The CPU narrows a norm's results in bunches of 8 to 32. */
START_TEST(norms_of_16_bit_floats_around_bunches)
{
    static const struct variant variants[] = {{F16(DENSE), F16(DENSE), F16(DENSE)},
                                              {IN_PLACE, BF16(UNALIGNED), F32(DENSE)}};
    static const int64_t lengths[] = {7, 8, 9, 15, 16, 17, 31, 32, 33, 32769};
    for (size_t v = 0; v < COUNT_OF(variants); v++)
        for (size_t i = 0; i < COUNT_OF(lengths); i++)
            check_layer_norm(variants[v], SHAPE(3, lengths[i]), SHAPE(lengths[i]), i & 1, i & 2);
}
END_TEST

START_TEST(row_types_and_layouts)
{
    static const struct variant variants[] = {
        {F16(DENSE), F16(DENSE), ABSENT},
        {IN_PLACE, F32(PADDED), F16(PADDED)},
        {BF16(UNALIGNED), F32(UNALIGNED), BF16(UNALIGNED)},
        {F32(REVERSED), BF16(TRANSPOSED), F16(STEPPED)},
    };
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        check_both(variants[v], 2, 3, 576);
        check_both(variants[v], 2, 3, 1000);
        check_layer_norm(variants[v], SHAPE(2, 3, 1000), SHAPE(1000), v % 2, v / 2);
        if (cases_include_large()) {
            check_layer_norm(variants[v], SHAPE(1000, 768), SHAPE(768), true, true);
            check_layer_norm(variants[v], SHAPE(20, 14336), SHAPE(14336), true, true);
            check_both(variants[v], 2, 70, 14336);
            check_both(variants[v], 2, 3, 70001);
            check_both(variants[v], 3, 1000, 128);
        }
    }
}
END_TEST

struct rope_variant {
    struct form out, x, positions;
    clatch_rope_layout layout;
    /* Uses every option, and leaves the end of each row unrotated. */
    bool scaled;
    /* Positions have so many components, and rows an offset. */
    int components;
};

static void check_rope(struct rope_variant variant, struct shape shape,
                       struct shape positions_shape)
{
    if (!case_begin(shape_count(&shape), "rope of %s, layout %d%s%s", shape_text(shape),
                    variant.layout, variant.scaled ? ", scaled" : "",
                    variant.components ? ", components" : ""))
        return;
    if (variant.components)
        positions_shape = shape_with(positions_shape, variant.components);
    struct test_tensor *x = case_input("x", variant.x, shape, 2), *divisors = NULL;
    struct test_tensor *positions =
        case_whole_numbers("positions", variant.positions, positions_shape, -10, 300);
    tensor_set(positions, positions->count - 1, 30000);
    tensor_set(positions, 0, (1 << 24) + 1);
    clatch_rope_options options = CLATCH_ROPE_OPTIONS_INIT;
    options.layout = variant.layout;
    if (variant.scaled) {
        options.dimensions = (tensor_length(x, 0) + 2) / 4 * 2;
        options.base = 500000;
        options.position_scale = 0.25;
        options.magnitude = 1.125;
        divisors =
            case_whole_numbers("divisors", FORM(F32(DENSE)), SHAPE(options.dimensions / 2), 1, 8);
        options.divisors = divisors->view;
    }
    struct test_tensor *components = NULL;
    if (variant.components) {
        options.offset = (tensor_length(x, 0) - options.dimensions) / 4 * 2;
        const int64_t pairs =
            (options.dimensions ? options.dimensions : tensor_length(x, 0) - options.offset) / 2;
        components = case_whole_numbers("components", variant.positions, SHAPE(pairs), -1,
                                        variant.components);
        options.components = components->view;
    }
    struct test_tensor *out = output_or_in_place(variant.out, shape, x);
    reference_rope(out, x, positions, divisors, components, &options);
    CASE_RUN(clatch_rope(test_stream(), out->view, x->view, positions->view, &options));
}

START_TEST(rope_layouts_and_options)
{
    static const struct rope_variant variants[] = {
        {F32(DENSE), F32(DENSE), I32(DENSE), CLATCH_ROPE_INTERLEAVED, false, 0},
        {IN_PLACE, F16(PADDED), I32(DENSE), CLATCH_ROPE_HALVES, false, 0},
        {F16(INTERLEAVED), F32(UNALIGNED), I64(STEPPED), CLATCH_ROPE_HALVES, true, 0},
        {IN_PLACE, BF16(REVERSED), I64(DENSE), CLATCH_ROPE_INTERLEAVED, true, 0},
        {F32(DENSE), F32(DENSE), I32(TRANSPOSED), CLATCH_ROPE_HALVES, true, 4},
    };
    static const int64_t lengths[] = {2, 6, 64, 80, 128};
    for (size_t v = 0; v < COUNT_OF(variants); v++) {
        for (size_t i = 0; i < COUNT_OF(lengths); i++)
            check_rope(variants[v], SHAPE(5, 3, lengths[i]), SHAPE(5, 1));
        if (cases_include_large())
            check_rope(variants[v], SHAPE(500, 32, 128), SHAPE(500, 1));
    }
    check_rope(variants[2], SHAPE(5, 3, 33), SHAPE(5, 1));
}
END_TEST

/* The first two elements of each row stay, and so do the last two. */
static void check_rotation(struct rope_variant variant, int64_t pairs)
{
    const struct shape shape = SHAPE(5, 3, 2 * pairs + 4);
    if (!case_begin(shape_count(&shape), "rotation of %s, layout %d", shape_text(shape),
                    variant.layout))
        return;
    struct test_tensor *x = case_input("x", variant.x, shape, 2),
                       *turns = case_input("turns", FORM(F32(STEPPED)), SHAPE(5, 1, 2 * pairs), 1),
                       *out = case_output("out", variant.out, shape);
    const bool halves = variant.layout == CLATCH_ROPE_HALVES;
    for (int64_t at = 0; at < out->count; at++) {
        const int64_t length = tensor_length(x, 0), place = at % length - 2;
        struct bounded expected = x->values[at];
        if (place >= 0 && place < 2 * pairs) {
            const bool is_second = halves ? place >= pairs : place % 2;
            const int64_t gap = halves ? pairs : 1, pair = halves ? place % pairs : place / 2;
            const struct bounded *turn = turns->values + at / length / 3 * 2 * pairs + pair;
            const double other = is_second ? x->values[at - gap].value : -x->values[at + gap].value;
            expected = (struct bounded){expected.value * turn[0].value + other * turn[pairs].value,
                                        8 * F32_ROUNDING};
        }
        tensor_expect(out, at, expected);
    }
    clatch_rope_options options = CLATCH_ROPE_OPTIONS_INIT;
    options.layout = variant.layout;
    options.offset = 2;
    options.dimensions = 2 * pairs;
    CASE_RUN(clatch_rotate(test_stream(), out->view, x->view, turns->view, &options));
}

START_TEST(rotation_by_given_turns)
{
    for (int64_t pairs = 1; pairs < 70; pairs += 31) {
        check_rotation((struct rope_variant){F32(DENSE), F32(PADDED), .layout = CLATCH_ROPE_HALVES},
                       pairs);
        check_rotation(
            (struct rope_variant){F16(INTERLEAVED), BF16(DENSE), .layout = CLATCH_ROPE_INTERLEAVED},
            pairs);
    }
}
END_TEST

START_TEST(rows_at_random)
{
    struct random random = {4};
    for (int i = 0; i < cases_random_count(); i++) {
        struct variant variant = {.out = random_optional_form(&random)};
        variant.x = random_float_form(&random);
        variant.extra = random_optional_form(&random);
        const struct shape rows = random_shape(&random, i % 4, 3);
        const int64_t length = 1 + random_below(&random, 1200);
        const struct shape shape = shape_with(rows, length);
        check_norm(variant, shape, random_broadcast(&random, shape, 0));
        check_layer_norm(variant, shape, random_broadcast(&random, shape, 0), i % 3, i % 5);
        check_softmax(variant, shape, random_broadcast(&random, shape, 0));
        const struct rope_variant rope = {variant.out, variant.x,  random_index_form(&random),
                                          i % 2,       i % 3 == 0, i % 5 < 2 ? 3 : 0};
        check_rope(rope, shape_with(rows, round_up(length, 2)), random_broadcast(&random, rows, 0));
    }
}
END_TEST

void add_row_tests(Suite *suite)
{
    ADD_TEST(suite, rows_of_every_length);
    if (cases_sweep())
        ADD_TEST(suite, norms_of_16_bit_floats_around_bunches);
    ADD_TEST(suite, row_types_and_layouts);
    ADD_TEST(suite, rope_layouts_and_options);
    ADD_TEST(suite, rotation_by_given_turns);
    ADD_TEST(suite, rows_at_random);
}
