/* Places whose number depends on the data. */
#include "ops/groups.h"

#include <stdlib.h>

enum {
    BATCH = 2
};

static void expect(struct test_tensor *tensor, int64_t flat, int64_t value)
{
    tensor_expect_within(tensor, flat, (struct interval){value, value});
}

static void check_nonzero(struct form place_form, struct form x_form, struct shape shape)
{
    if (!case_begin(30 * shape_count(&shape), "nonzero of %s as %s", shape_text(shape),
                    clatch_dtype_name(place_form.dtype)))
        return;
    struct test_tensor *x = case_input("x", x_form, shape, 1),
                       *places = case_output("places", place_form, shape),
                       *count = case_output("count", FORM({place_form.dtype, DENSE}),
                                            shape_without(shape, 1));
    const int64_t length = tensor_length(x, 0);
    for (int64_t row = 0; row < count->count; row++) {
        int64_t found = 0;
        for (int64_t place = 0; place < length; place++)
            if (tensor_get(x, row * length + place) != 0)
                expect(places, row * length + found++, place);
        expect(count, row, found);
        while (found < length)
            expect(places, row * length + found++, -1);
    }
    CASE_RUN(clatch_nonzero(test_stream(), places->view, count->view, x->view));
}

START_TEST(places_of_true_elements)
{
    static const int64_t lengths[] = {0, 1, 2, 255, 1025, 70001};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        check_nonzero(FORM(I64(DENSE)), FORM(BOOL(DENSE)), SHAPE(lengths[i]));
        check_nonzero(FORM(I32(REVERSED)), FORM(BOOL(STEPPED)), SHAPE(BATCH, lengths[i]));
    }
}
END_TEST

static int compare_rows(const struct test_tensor *x, int64_t a, int64_t b)
{
    const int64_t width = tensor_length(x, 0);
    for (int64_t column = 0; column < width; column++) {
        const long double first = tensor_get(x, a * width + column),
                          second = tensor_get(x, b * width + column);
        if (first != second)
            return first < second ? -1 : 1;
    }
    return 0;
}

static int64_t first_equal(const struct test_tensor *x, int64_t row)
{
    int64_t first = 0;
    while (compare_rows(x, first, row) != 0)
        first++;
    return first;
}

static void check_unique(struct form form, int64_t n, int64_t width, bool keeps_order)
{
    if (!case_begin(20 * n * n * width, "unique rows of %s %s, in order %d",
                    clatch_dtype_name(form.dtype), shape_text(SHAPE(n, width)), keeps_order))
        return;
    struct test_tensor *x = case_whole_numbers("x", form, SHAPE(n, width), 0, 1),
                       *places = case_output("places", FORM(I64(STEPPED)), SHAPE(n)),
                       *classes = case_output("classes", FORM(I64(DENSE)), SHAPE(n)),
                       *sizes = case_output("sizes", FORM(I64(DENSE)), SHAPE(n)),
                       *count = case_output("count", FORM(I64(DENSE)), (struct shape){0});
    int64_t *firsts = allocate((size_t)n, sizeof *firsts), total = 0;
    for (int64_t row = 0; row < n; row++) {
        firsts[row] = first_equal(x, row);
        total += firsts[row] == row;
        expect(places, row, -1);
        expect(sizes, row, 0);
    }
    for (int64_t row = 0; row < n; row++) {
        int64_t number = 0, size = 0;
        for (int64_t other = 0; other < n; other++) {
            size += firsts[other] == firsts[row];
            number += firsts[other] == other &&
                      (keeps_order ? other < firsts[row] : compare_rows(x, other, row) < 0);
        }
        expect(classes, row, number);
        expect(places, number, firsts[row]);
        expect(sizes, number, size);
    }
    expect(count, 0, total);
    free(firsts);
    const clatch_unique_options options = {sizeof options, classes->view, sizes->view, keeps_order};
    CASE_RUN(clatch_unique_rows(test_stream(), places->view, count->view, x->view, &options));
}

START_TEST(classes_of_equal_rows)
{
    static const int64_t sizes[][2] = {{0, 2}, {1, 1}, {3, 0}, {9, 1}, {21, 3}, {70, 5}};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++)
        check_unique(i % 2 ? FORM(F16(TRANSPOSED)) : FORM(BOOL(DENSE)), sizes[i / 2][0],
                     sizes[i / 2][1], i % 2);
}
END_TEST

/* Whole coordinates make the areas exact, and no quotient comes near the bound but equals it. */
static bool overlap(const struct bounded *a, const struct bounded *b,
                    const clatch_suppression_options *options)
{
    double shared = 1, areas[2] = {1, 1};
    for (int axis = 0; axis < 2; axis++) {
        double low = -INFINITY, high = INFINITY;
        for (int which = 0; which < 2; which++) {
            const double u = (which ? b : a)[axis].value, v = (which ? b : a)[2 + axis].value;
            const double start = options->has_centres ? u - v / 2 : fmin(u, v),
                         end = options->has_centres ? u + v / 2 : fmax(u, v);
            areas[which] *= end - start;
            low = fmax(low, start);
            high = fmin(high, end);
        }
        shared *= fmax(high - low, 0);
    }
    return shared > 0 && shared > options->most_overlap * (areas[0] + areas[1] - shared);
}

static void expect_kept(struct test_tensor *places, int64_t row, const struct test_tensor *boxes,
                        const struct bounded *scores, const clatch_suppression_options *options)
{
    const int64_t n = tensor_length(boxes, 1), room = tensor_length(places, 0);
    bool *is_gone = allocate((size_t)n, sizeof *is_gone);
    for (int64_t slot = 0; slot < room; slot++) {
        int64_t best = -1;
        for (int64_t box = 0; box < n; box++)
            if (!is_gone[box] &&
                (!options->has_score_bound || scores[box].value > options->score_bound) &&
                (best < 0 || scores[box].value > scores[best].value))
                best = box;
        expect(places, row * room + slot, best);
        for (int64_t box = 0; best >= 0 && box < n; box++)
            is_gone[box] |=
                box == best || overlap(boxes->values + 4 * box, boxes->values + 4 * best, options);
    }
    free(is_gone);
}

static void check_suppression(struct form place_form, struct form form, int64_t n, int64_t room,
                              const clatch_suppression_options *options)
{
    if (!case_begin(n * n, "keep %" PRId64 " of %" PRId64 " boxes of %s", room, n,
                    clatch_dtype_name(form.dtype)))
        return;
    struct test_tensor *boxes = case_whole_numbers("boxes", form, SHAPE(n, 4), -1, 12),
                       *scores = case_whole_numbers("scores", form, SHAPE(BATCH, n), -9, 40),
                       *places = case_output("places", place_form, SHAPE(BATCH, room));
    for (int64_t row = 0; row < BATCH; row++) {
        if (n > 0 && options->has_score_bound)
            tensor_set(scores, row * n, NAN);
        expect_kept(places, row, boxes, scores->values + row * n, options);
    }
    CASE_RUN(
        clatch_suppress_boxes(test_stream(), places->view, boxes->view, scores->view, options));
}

START_TEST(boxes_that_no_better_one_overlaps)
{
    static const int64_t sizes[][2] = {{0, 3}, {1, 1}, {9, 12}, {256, 7}, {270, 270}, {1500, 400}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        check_suppression(FORM(I64(DENSE)), FORM(F32(DENSE)), sizes[i][0], sizes[i][1],
                          &(clatch_suppression_options)CLATCH_SUPPRESSION_OPTIONS_INIT);
        check_suppression(
            FORM(I32(REVERSED)), FORM(F16(TRANSPOSED)), sizes[i][0], sizes[i][1],
            &(clatch_suppression_options){sizeof(clatch_suppression_options), 0.25, 20, 1, 1});
    }
}
END_TEST

void add_selection_tests(Suite *suite)
{
    ADD_TEST(suite, places_of_true_elements);
    ADD_TEST(suite, classes_of_equal_rows);
    ADD_TEST(suite, boxes_that_no_better_one_overlaps);
}
