/* Classes of equal rows. Each column is replaced by the ranks of its elements, and then pairs of
 * columns by the ranks of their pairs, until one is left. */
#include "core/ops/steps.h"
#include "core/ops/windows.h"

struct classifier {
    struct composite *steps;
    clatch_stream *stream;
    /* Of the rows. */
    int64_t count;
};

static clatch_tensor *filled(const struct classifier *work, struct dimensions shape, double value)
{
    clatch_tensor *out = step_new(work->steps, CLATCH_I64, shape, NULL);
    STEP(work->steps, clatch_fill(work->stream, out, value));
    return out;
}

static clatch_tensor *with_number(const struct classifier *work, clatch_op op,
                                  const clatch_tensor *x, int64_t number)
{
    clatch_tensor *out = step_new(work->steps, CLATCH_I64, dimensions_of(x), NULL);
    const clatch_input inputs[] = {clatch_input_tensor(x), clatch_input_integer(number)};
    STEP(work->steps, clatch_elementwise(work->stream, op, out, COUNT_OF(inputs), inputs));
    return out;
}

/* Each element becomes a row, for the ops that move rows. */
static clatch_tensor *as_rows(const struct classifier *work, const clatch_tensor *x)
{
    struct dimensions shape = dimensions_of(x);
    shape.lengths[shape.rank++] = 1;
    return step_reshape(work->steps, x, shape);
}

/* For each of keys[width, N], the number of distinct smaller ones in its row. */
static clatch_tensor *ranks_of(const struct classifier *work, const clatch_tensor *keys,
                               int64_t width)
{
    struct composite *steps = work->steps;
    const int64_t n = work->count;
    const struct dimensions shape = DIMENSIONS(width, n);
    clatch_tensor *sorted = step_new(steps, clatch_tensor_dtype(keys), shape, NULL),
                  *order = step_new(steps, CLATCH_I32, shape, NULL),
                  *ranks = step_new(steps, CLATCH_I64, shape, NULL),
                  *rises = filled(work, shape, 0);
    const clatch_top_k_options rising = {sizeof rising, -1, .smallest = 1};
    STEP(steps, clatch_top_k(work->stream, sorted, order, keys, n, &rising));
    const clatch_tensor *earlier = step_slice(steps, sorted, 1, 0, n - 1, 1),
                        *later = step_slice(steps, sorted, 1, n > 1, n - 1, 1);
    clatch_tensor *later_rises = step_slice(steps, rises, 1, n > 1, n - 1, 1),
                  *table = as_rows(work, ranks), *rows = as_rows(work, rises);
    STEP(steps, clatch_binary(work->stream, CLATCH_OP_NOT_EQUAL, later_rises, earlier, later));
    STEP(steps, clatch_cumulative_sum(work->stream, rises, rises, 1));
    STEP(steps, clatch_scatter_rows(work->stream, table, rows, order));
    return ranks;
}

/* In lexicographic order. */
static clatch_tensor *number_classes(const struct classifier *work, const clatch_tensor *x)
{
    struct composite *steps = work->steps;
    int64_t width = x->view.shape[1];
    if (width == 0)
        return filled(work, DIMENSIONS(work->count), 0);
    const clatch_dtype dtype = x->view.dtype == CLATCH_BOOL ? CLATCH_U8 : x->view.dtype;
    const clatch_tensor *ranks =
        ranks_of(work, step_packed(steps, step_move_axis(steps, x, 0, 1), dtype), width);
    for (; width > 1; width = ceil_div(width, 2)) {
        const int64_t half = ceil_div(width, 2);
        const clatch_tensor *keys =
                                with_number(work, CLATCH_OP_MULTIPLY,
                                            step_slice(steps, ranks, 0, 0, half, 2), work->count),
                            *seconds = step_slice(steps, ranks, 0, 1, width / 2, 2);
        clatch_tensor *paired = step_slice(steps, keys, 0, 0, width / 2, 1);
        STEP(steps, clatch_binary(work->stream, CLATCH_OP_ADD, paired, paired, seconds));
        ranks = ranks_of(work, keys, half);
    }
    return step_reshape(steps, ranks, DIMENSIONS(work->count));
}

/* The elements of a list at those places. */
static clatch_tensor *looked_up(const struct classifier *work, const clatch_tensor *list,
                                const clatch_tensor *places)
{
    clatch_tensor *out = step_new(work->steps, CLATCH_I64, DIMENSIONS(work->count), NULL),
                  *rows = as_rows(work, out), *table = as_rows(work, list);
    STEP(work->steps, clatch_gather_rows(work->stream, rows, table, places));
    return out;
}

/* out[c] = op of `start` and the values of the rows of class c. */
static void fold_classes(const struct classifier *work, clatch_op op, clatch_tensor *out,
                         double start, const clatch_tensor *values, const clatch_tensor *classes)
{
    clatch_tensor *table = as_rows(work, out), *rows = as_rows(work, values);
    STEP(work->steps, clatch_fill(work->stream, table, start));
    STEP(work->steps, clatch_combine_rows(work->stream, op, table, table, rows, classes));
}

/* For each element, how many up to and including itself are true, less 1. */
static clatch_tensor *numbered(const struct classifier *work, const clatch_tensor *marks)
{
    clatch_tensor *sums = step_new(work->steps, CLATCH_I64, DIMENSIONS(work->count), NULL);
    STEP(work->steps, clatch_cumulative_sum(work->stream, sums, marks, 0));
    return with_number(work, CLATCH_OP_SUBTRACT, sums, 1);
}

static clatch_status classify(clatch_stream *stream, clatch_tensor *places, clatch_tensor *count,
                              const clatch_tensor *x, const clatch_unique_options *options)
{
    COMPOSITE(steps, stream);
    const int64_t n = x->view.shape[0];
    const struct classifier work = {&steps, stream, n};
    const clatch_tensor *classes = number_classes(&work, x),
                        *ones = filled(&work, DIMENSIONS(n), 1), *rows = numbered(&work, ones);
    clatch_tensor *spare = step_new(&steps, CLATCH_I64, DIMENSIONS(n), NULL),
                  *firsts = options->keeps_order ? spare : places;
    /* Backwards, the first row of a class is the one that stays. */
    fold_classes(&work, CLATCH_OP_NONE, firsts, -1, step_slice(&steps, rows, 0, n - 1, n, -1),
                 step_slice(&steps, classes, 0, n - 1, n, -1));
    const clatch_tensor *first_of_row = looked_up(&work, firsts, classes),
                        *is_first =
                            step_apply(&steps, CLATCH_OP_EQUAL, CLATCH_BOOL, first_of_row, rows);
    STEP(&steps, clatch_nonzero(stream, options->keeps_order ? places : spare, count, is_first));
    if (options->keeps_order && (options->classes || options->sizes))
        classes = looked_up(&work, numbered(&work, is_first), first_of_row);
    if (options->classes)
        STEP(&steps, clatch_copy(stream, options->classes, classes));
    if (options->sizes)
        fold_classes(&work, CLATCH_OP_ADD, options->sizes, 0, ones, classes);
    return steps.status;
}

/* No kind has four outputs, so each is checked as a call's only one, against each other tensor. */
static clatch_status check_output(clatch_stream *stream, const clatch_tensor *const *tensors,
                                  const char *const *names, int at, const clatch_operand *wanted)
{
    for (int other = 0; other < at; other++) {
        if (!tensors[other])
            continue;
        struct call call;
        TRY(call_begin(&call, stream, CLATCH_TASK_PAD, TENSORS(tensors[at], tensors[other]),
                       (const char *[]){names[at], names[other]}));
        if (tensors[at]->view.dtype != CLATCH_I64)
            return REFUSE("%s has type %s, but must have i64", names[at],
                          clatch_dtype_name(tensors[at]->view.dtype));
        TRY(composite_check(&call, wanted));
    }
    return CLATCH_OK;
}

clatch_status clatch_unique_rows(clatch_stream *stream, clatch_tensor *places, clatch_tensor *count,
                                 const clatch_tensor *x, const clatch_unique_options *options)
{
    API_CALL;
    clatch_unique_options chosen = CLATCH_UNIQUE_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    REQUIRE(places);
    REQUIRE(count);
    REQUIRE(x);
    TRY(check_exact_rank(x, "x", 2));
    TRY(check_type(x->view.dtype, "x", REAL_TYPE));
    if (x->view.shape[0] > INT32_MAX)
        return FAIL(CLATCH_ERROR_UNSUPPORTED, "x has shape %s, but N must be below 2^31",
                    SHAPE_TEXT(&x->view));
    const clatch_tensor *const tensors[] = {x, places, count, chosen.classes, chosen.sizes};
    static const char *const names[] = {"x", "places", "count", "classes", "sizes"};
    const clatch_operand scalar = {0}, list = {.rank = 1, .shape = {x->view.shape[0]}};
    for (int at = 1; at < (int)COUNT_OF(tensors); at++)
        if (tensors[at])
            TRY(check_output(stream, tensors, names, at, tensors[at] == count ? &scalar : &list));
    return x->view.shape[0] ? classify(stream, places, count, x, &chosen)
                            : clatch_fill(stream, count, 0);
}
