/* Arguments that would take the ops on indices, cells and samples out of bounds. */
#include "ops/groups.h"

#include <string.h>

static clatch_tensor *made[8];
static size_t made_count;

static clatch_tensor *blank(clatch_dtype dtype, struct shape shape)
{
    ck_assert_uint_lt(made_count, COUNT_OF(made));
    ck_assert_int_eq(clatch_tensor_create(clatch_stream_device(test_stream()), dtype, shape.rank,
                                          shape.lengths, &made[made_count]),
                     CLATCH_OK);
    return made[made_count++];
}

#define FLOATS(...) blank(CLATCH_F32, SHAPE(__VA_ARGS__))
#define PLACES(...) blank(CLATCH_I64, SHAPE(__VA_ARGS__))

static void assert_refused(clatch_status status, const char *cause)
{
    ck_assert_msg(status == CLATCH_ERROR_INVALID_ARGUMENT && strstr(clatch_last_error(), cause),
                  "\"%s\" is not in \"%s\"", cause, clatch_last_error());
    while (made_count > 0)
        clatch_tensor_release(made[--made_count]);
}

START_TEST(indices_and_places)
{
    clatch_stream *stream = test_stream();
    assert_refused(clatch_combine_rows(stream, CLATCH_OP_POW, FLOATS(3, 2), FLOATS(3, 2),
                                       FLOATS(4, 2), PLACES(4)),
                   "op is 13");
    assert_refused(clatch_combine_rows(stream, CLATCH_OP_ADD, FLOATS(3, 2), FLOATS(3, 2),
                                       PLACES(4, 2), PLACES(4)),
                   "rows has type i64");
    assert_refused(clatch_nonzero(stream, PLACES(3), PLACES(1), blank(CLATCH_BOOL, SHAPE(4))),
                   "has N = 4");
    assert_refused(clatch_suppress_boxes(stream, PLACES(2), FLOATS(5, 3), FLOATS(5), NULL),
                   "must be [..., N, 4]");
    assert_refused(clatch_unique_rows(stream, PLACES(3), PLACES(1), FLOATS(3, 2), NULL),
                   "count has shape [1]");
    clatch_unique_options unique = CLATCH_UNIQUE_OPTIONS_INIT;
    unique.sizes = PLACES(3);
    assert_refused(clatch_unique_rows(stream, unique.sizes, blank(CLATCH_I64, (struct shape){0}),
                                      FLOATS(3, 2), &unique),
                   "sizes overlaps places");
    assert_refused(clatch_random(stream, CLATCH_RANDOM_NORMAL, FLOATS(4), PLACES(1)),
                   "must be i64 of shape [2]");
}
END_TEST

START_TEST(cells_and_samples)
{
    clatch_stream *stream = test_stream();
    clatch_cell_options cell = CLATCH_CELL_OPTIONS_INIT;
    cell.cell = CLATCH_CELL_LSTM;
    assert_refused(clatch_run_cells(stream, FLOATS(5, 3), FLOATS(2, 3), FLOATS(2, 3), FLOATS(5, 9),
                                    FLOATS(9, 3), &cell),
                   "needs a length of 12");
    assert_refused(clatch_run_cells(stream, FLOATS(5, 3), FLOATS(1, 3), FLOATS(1, 3), FLOATS(5, 12),
                                    FLOATS(12, 3), &cell),
                   "needs a length of 2");
    cell.terms = FLOATS(3);
    assert_refused(clatch_run_cells(stream, FLOATS(5, 3), FLOATS(2, 3), FLOATS(2, 3), FLOATS(5, 12),
                                    FLOATS(12, 3), &cell),
                   "terms has shape [3]");
    assert_refused(clatch_sample(stream, FLOATS(5), FLOATS(2, 2, 2, 2), FLOATS(5, 4), NULL),
                   "1 to 3 coordinates");
    assert_refused(clatch_sample(stream, FLOATS(5), FLOATS(2, 0), FLOATS(5, 2), NULL),
                   "nothing to read");
    assert_refused(clatch_pool_regions(stream, FLOATS(3, 1, 2, 2), FLOATS(1, 1, 0, 4), FLOATS(3, 4),
                                       PLACES(3), 2, 2, NULL),
                   "must be from 1");
    assert_refused(clatch_pool_regions(stream, FLOATS(3, 1, 2, 2), FLOATS(1, 1, 4, 4), FLOATS(3, 4),
                                       PLACES(2), 2, 2, NULL),
                   "images of shape [2]");
    assert_refused(clatch_deform_conv2d(stream, FLOATS(1, 1, 3, 3), FLOATS(1, 1, 4, 4),
                                        FLOATS(1, 1, 2, 2), FLOATS(1, 8, 3, 2), NULL, NULL),
                   "must have [1, 8, 3, 3]");
}
END_TEST

void add_misfit_tests(Suite *suite)
{
    ADD_TEST(suite, indices_and_places);
    ADD_TEST(suite, cells_and_samples);
}
