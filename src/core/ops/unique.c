/* Classes of equal rows. Each column is replaced by the ranks of its elements, and then pairs of
 * columns by the ranks of their pairs, until one is left. */
#include "base/dtype.h"
#include "core/ops/composite.h"
#include "core/ops/windows.h"

static clatch_status new_matrix(struct composite *steps, clatch_dtype dtype, int64_t rows,
                                int64_t columns, clatch_tensor **matrix)
{
    return composite_temporary(
        steps, &(clatch_operand){.dtype = dtype, .rank = 2, .shape = {rows, columns}}, matrix);
}

static clatch_status take_slice(struct composite *steps, const clatch_tensor *base, int axis,
                                int64_t start, int64_t count, int64_t step, clatch_tensor **slice)
{
    TRY(clatch_tensor_slice(base, axis, count ? start : 0, count, step, slice));
    steps->tensors[steps->count++] = *slice;
    return CLATCH_OK;
}

/* Each element becomes a row, for the ops that move rows. */
static clatch_status as_rows(struct composite *steps, const clatch_tensor *x, clatch_tensor **rows)
{
    clatch_operand layout = x->view;
    layout_append_axis(&layout, 1, 1);
    return composite_view(steps, x, &layout, rows);
}

static clatch_status with_number(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                                 const clatch_tensor *x, int64_t number)
{
    const clatch_input inputs[] = {clatch_input_tensor(x), clatch_input_integer(number)};
    return clatch_elementwise(stream, op, out, COUNT_OF(inputs), inputs);
}

/* Gives each of keys[C, N] the number of distinct smaller ones in its row. */
static clatch_status rank_keys(clatch_stream *stream, clatch_tensor *ranks,
                               const clatch_tensor *keys)
{
    COMPOSITE(steps, stream);
    const int64_t width = keys->view.shape[0], n = keys->view.shape[1];
    clatch_tensor *sorted, *order, *rises, *earlier, *later, *later_rises, *table, *rows;
    TRY(new_matrix(&steps, keys->view.dtype, width, n, &sorted));
    TRY(new_matrix(&steps, CLATCH_I32, width, n, &order));
    TRY(clatch_top_k(stream, sorted, order, keys, n,
                     &(clatch_top_k_options){sizeof(clatch_top_k_options), -1, .smallest = 1}));
    TRY(new_matrix(&steps, CLATCH_I64, width, n, &rises));
    TRY(clatch_fill(stream, rises, 0));
    TRY(take_slice(&steps, sorted, 1, 0, n - 1, 1, &earlier));
    TRY(take_slice(&steps, sorted, 1, 1, n - 1, 1, &later));
    TRY(take_slice(&steps, rises, 1, 1, n - 1, 1, &later_rises));
    TRY(clatch_binary(stream, CLATCH_OP_NOT_EQUAL, later_rises, earlier, later));
    TRY(clatch_cumulative_sum(stream, rises, rises, 1));
    TRY(as_rows(&steps, ranks, &table));
    TRY(as_rows(&steps, rises, &rows));
    return clatch_scatter_rows(stream, table, rows, order);
}

/* The first `width` rows of the ranks become half as many. */
static clatch_status rank_pairs(clatch_stream *stream, clatch_tensor *ranks, int64_t width)
{
    COMPOSITE(steps, stream);
    const int64_t half = ceil_div(width, 2), n = ranks->view.shape[1];
    clatch_tensor *keys, *firsts, *seconds, *paired, *fewer;
    TRY(new_matrix(&steps, CLATCH_I64, half, n, &keys));
    TRY(take_slice(&steps, ranks, 0, 0, half, 2, &firsts));
    TRY(take_slice(&steps, ranks, 0, 1, width / 2, 2, &seconds));
    TRY(take_slice(&steps, keys, 0, 0, width / 2, 1, &paired));
    TRY(with_number(stream, CLATCH_OP_MULTIPLY, keys, firsts, n));
    TRY(clatch_binary(stream, CLATCH_OP_ADD, paired, paired, seconds));
    TRY(take_slice(&steps, ranks, 0, 0, half, 1, &fewer));
    return rank_keys(stream, fewer, keys);
}

static clatch_status number_classes(clatch_stream *stream, clatch_tensor *classes,
                                    const clatch_tensor *x)
{
    const int64_t n = x->view.shape[0], columns = x->view.shape[1];
    if (columns == 0)
        return clatch_fill(stream, classes, 0);
    COMPOSITE(steps, stream);
    clatch_operand layout = x->view;
    layout_swap_axes(&layout, 0, 1);
    clatch_tensor *transposed, *keys, *ranks, *last;
    TRY(composite_view(&steps, x, &layout, &transposed));
    TRY(new_matrix(&steps, layout.dtype == CLATCH_BOOL ? CLATCH_U8 : layout.dtype, columns, n,
                   &keys));
    TRY(clatch_copy(stream, keys, transposed));
    TRY(new_matrix(&steps, CLATCH_I64, columns, n, &ranks));
    TRY(rank_keys(stream, ranks, keys));
    for (int64_t width = columns; width > 1; width = ceil_div(width, 2))
        TRY(rank_pairs(stream, ranks, width));
    layout = ranks->view;
    layout_remove_axis(&layout, 0);
    TRY(composite_view(&steps, ranks, &layout, &last));
    return clatch_copy(stream, classes, last);
}

/* out[i] = list[places[i]] */
static clatch_status look_up(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *list,
                             const clatch_tensor *places)
{
    COMPOSITE(steps, stream);
    clatch_tensor *rows, *table;
    TRY(as_rows(&steps, out, &rows));
    TRY(as_rows(&steps, list, &table));
    return clatch_gather_rows(stream, rows, table, places);
}

/* out[c] = op of `start` and the values of the rows of class c. */
static clatch_status fold_classes(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                                  double start, const clatch_tensor *values,
                                  const clatch_tensor *classes)
{
    COMPOSITE(steps, stream);
    clatch_tensor *table, *rows;
    TRY(as_rows(&steps, out, &table));
    TRY(as_rows(&steps, values, &rows));
    TRY(clatch_fill(stream, table, start));
    return clatch_combine_rows(stream, op, table, table, rows, classes);
}

/* Gives each class its first row, and marks those rows. */
static clatch_status find_firsts(clatch_stream *stream, clatch_tensor *firsts,
                                 clatch_tensor *first_of_row, clatch_tensor *is_first,
                                 const clatch_tensor *classes)
{
    COMPOSITE(steps, stream);
    const int64_t n = classes->view.shape[0];
    clatch_tensor *numbers, *numbers_backwards, *classes_backwards;
    TRY(composite_temporary(&steps, &classes->view, &numbers));
    TRY(clatch_fill(stream, numbers, 1));
    TRY(clatch_cumulative_sum(stream, numbers, numbers, 0));
    TRY(with_number(stream, CLATCH_OP_SUBTRACT, numbers, numbers, 1));
    TRY(take_slice(&steps, numbers, 0, n - 1, n, -1, &numbers_backwards));
    TRY(take_slice(&steps, classes, 0, n - 1, n, -1, &classes_backwards));
    TRY(fold_classes(stream, CLATCH_OP_NONE, firsts, -1, numbers_backwards, classes_backwards));
    TRY(look_up(stream, first_of_row, firsts, classes));
    return clatch_binary(stream, CLATCH_OP_EQUAL, is_first, first_of_row, numbers);
}

static clatch_status classify(clatch_stream *stream, clatch_tensor *places, clatch_tensor *count,
                              const clatch_tensor *x, const clatch_unique_options *options)
{
    COMPOSITE(steps, stream);
    clatch_operand list = {.dtype = CLATCH_I64, .rank = 1, .shape = {x->view.shape[0]}};
    clatch_tensor *classes = options->classes, *spare, *first_of_row, *is_first;
    if (!classes)
        TRY(composite_temporary(&steps, &list, &classes));
    TRY(composite_temporary(&steps, &list, &spare));
    TRY(composite_temporary(&steps, &list, &first_of_row));
    list.dtype = CLATCH_BOOL;
    TRY(composite_temporary(&steps, &list, &is_first));
    TRY(number_classes(stream, classes, x));
    TRY(find_firsts(stream, options->keeps_order ? spare : places, first_of_row, is_first,
                    classes));
    TRY(clatch_nonzero(stream, options->keeps_order ? places : spare, count, is_first));
    if (options->keeps_order && (options->classes || options->sizes)) {
        TRY(clatch_cumulative_sum(stream, spare, is_first, 0));
        TRY(look_up(stream, classes, spare, first_of_row));
        TRY(with_number(stream, CLATCH_OP_SUBTRACT, classes, classes, 1));
    }
    if (!options->sizes)
        return CLATCH_OK;
    TRY(clatch_fill(stream, spare, 1));
    return fold_classes(stream, CLATCH_OP_ADD, options->sizes, 0, spare, classes);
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
