/* Einstein's notation as diagonals, sums and matrix products. */
#include "base/dtype.h"
#include "core/ops/steps.h"

#include <clatch/einsum.h>
#include <clatch/graph.h>

#include <inttypes.h>

/* The axes of an ellipsis are the first labels, aligned at their end. Letters follow in the order
 * of ASCII, so that an output which the equation leaves out is in the order of its labels. */
enum {
    FIRST_CAPITAL = CLATCH_MAX_RANK,
    FIRST_SMALL = FIRST_CAPITAL + 26,
    LABEL_COUNT = FIRST_SMALL + 26,
};

/* A bit for each label. */
typedef uint64_t label_set;
#define ONLY(label) ((label_set)1 << (label))
#define ELLIPSIS (ONLY(FIRST_CAPITAL) - 1)

struct labels {
    int count;
    int items[LABEL_COUNT];
};

/* Its axes have distinct labels, and none has length 1. */
struct factor {
    clatch_tensor *tensor;
    struct labels labels;
};

struct einsum {
    struct composite *steps;
    clatch_gemm_options options;
    /* That of the results on the way. */
    clatch_dtype dtype;
    /* With symbols, and as recorded. */
    int64_t lengths[LABEL_COUNT], values[LABEL_COUNT];
    /* The last input in which a label has a length other than 1. */
    size_t last_use[LABEL_COUNT];
    label_set seen, repeated;
    struct labels result;
};

static label_set set_of(const struct labels *labels)
{
    label_set set = 0;
    for (int at = 0; at < labels->count; at++)
        set |= ONLY(labels->items[at]);
    return set;
}

static int place_of(const struct labels *labels, int label)
{
    int at = 0;
    while (at < labels->count && labels->items[at] != label)
        at++;
    return at;
}

static void append_those_in(struct labels *to, const struct labels *from, label_set set)
{
    for (int at = 0; at < from->count; at++)
        if (set & ONLY(from->items[at]))
            to->items[to->count++] = from->items[at];
}

/* Reads up to a comma, an arrow or the end. With an ellipsis, a term has `rank` labels, or if that
 * is negative, `spread` of them for the ellipsis. */
static clatch_status read_term(const char **text, int rank, int spread, struct labels *labels)
{
    struct labels letters = {0};
    int ellipsis = -1;
    for (const char *at = *text; *at && *at != ',' && strncmp(at, "->", 2) != 0; *text = ++at) {
        const bool is_small = *at >= 'a' && *at <= 'z';
        if (strncmp(at, "...", 3) == 0 && ellipsis < 0) {
            ellipsis = letters.count;
            at += 2;
        } else if ((is_small || (*at >= 'A' && *at <= 'Z')) && letters.count < CLATCH_MAX_RANK) {
            letters.items[letters.count++] =
                is_small ? FIRST_SMALL + *at - 'a' : FIRST_CAPITAL + *at - 'A';
        } else if (*at != ' ') {
            return REFUSE("a term has at most %d letters and one ellipsis, but the equation goes "
                          "on with \"%.16s\"",
                          CLATCH_MAX_RANK, at);
        }
    }
    spread = ellipsis < 0 ? 0 : rank < 0 ? spread : (int)max_i64(rank - letters.count, 0);
    labels->count = letters.count + spread;
    for (int at = 0; at < labels->count; at++)
        labels->items[at] = at < ellipsis            ? letters.items[at]
                            : at < ellipsis + spread ? FIRST_CAPITAL - spread + at - ellipsis
                                                     : letters.items[at - spread];
    return CLATCH_OK;
}

static clatch_status measure_labels(struct einsum *sum, size_t index, const clatch_tensor *input,
                                    const struct labels *labels)
{
    if (labels->count != input->view.rank)
        return REFUSE("inputs[%zu] has shape %s, but its term names %d axes", index,
                      SHAPE_TEXT(&input->view), labels->count);
    const struct dimensions shape = dimensions_of(input);
    for (int axis = 0; axis < labels->count; axis++) {
        const int label = labels->items[axis], first = place_of(labels, label);
        const int64_t length = input->view.shape[axis];
        sum->repeated |= sum->seen & ONLY(label);
        sum->seen |= ONLY(label);
        if (length != input->view.shape[first] ||
            (length != 1 && sum->values[label] != 1 && length != sum->values[label]))
            return REFUSE("inputs[%zu] has shape %s, but the label of axis %d has length %" PRId64,
                          index, SHAPE_TEXT(&input->view), axis,
                          first < axis ? input->view.shape[first] : sum->values[label]);
        if (length == 1)
            continue;
        int64_t are_equal;
        if (sum->values[label] == 1)
            sum->lengths[label] = shape.lengths[axis];
        TRY(clatch_length_compute(CLATCH_OP_EQUAL, sum->lengths[label], shape.lengths[axis],
                                  &are_equal));
        clatch_length_fix(are_equal);
        sum->values[label] = length;
        sum->last_use[label] = index;
    }
    return CLATCH_OK;
}

static clatch_status read_result(struct einsum *sum, const char *text)
{
    struct labels *result = &sum->result;
    if (*text) {
        text += strlen("->");
        TRY(read_term(&text, -1, __builtin_popcountll(sum->seen & ELLIPSIS), result));
        if (*text || set_of(result) & ~sum->seen ||
            __builtin_popcountll(set_of(result)) != result->count)
            return REFUSE("the output must be one term, of distinct labels that inputs have");
    } else {
        for (int label = 0; label < LABEL_COUNT; label++)
            if (sum->seen & (ELLIPSIS | ~sum->repeated) & ONLY(label))
                result->items[result->count++] = label;
    }
    if (result->count > CLATCH_MAX_RANK)
        return REFUSE("the output would have more than %d axes", CLATCH_MAX_RANK);
    return CLATCH_OK;
}

static clatch_status read_equation(struct einsum *sum, const char *text, size_t count,
                                   const clatch_tensor *const *inputs)
{
    for (int label = 0; label < LABEL_COUNT; label++)
        sum->lengths[label] = sum->values[label] = 1;
    for (size_t index = 0; index < count; index++) {
        struct labels labels;
        TRY(read_term(&text, inputs[index]->view.rank, 0, &labels));
        if ((*text == ',') != (index + 1 < count))
            return REFUSE("the equation needs a term for each of %zu inputs", count);
        text += *text == ',';
        TRY(measure_labels(sum, index, inputs[index], &labels));
    }
    return read_result(sum, text);
}

/* The labels that the output has, or an input after that one. */
static label_set needed_after(const struct einsum *sum, size_t index)
{
    label_set needed = set_of(&sum->result);
    for (int label = 0; label < LABEL_COUNT; label++)
        needed |= sum->last_use[label] > index ? ONLY(label) : 0;
    return needed;
}

static struct dimensions shape_for(const struct einsum *sum, const struct labels *labels)
{
    struct dimensions shape = {.rank = labels->count};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.lengths[axis] = sum->lengths[labels->items[axis]];
    return shape;
}

/* A view that takes the diagonal of axes with one label, and lacks those of length 1. */
static struct factor as_factor(const struct einsum *sum, const clatch_tensor *tensor,
                               const struct labels *labels)
{
    struct factor factor = {0};
    clatch_operand view = tensor->view;
    bool has_diagonal = false;
    for (int axis = 0; axis < labels->count; axis++) {
        const int label = labels->items[axis], place = place_of(&factor.labels, label);
        const bool is_new = place == factor.labels.count;
        if (tensor->view.shape[axis] == 1)
            continue;
        view.shape[place] = tensor->view.shape[axis];
        view.strides[place] = tensor->view.strides[axis] + (is_new ? 0 : view.strides[place]);
        factor.labels.items[place] = label;
        factor.labels.count += is_new;
        has_diagonal |= !is_new;
    }
    view.rank = factor.labels.count;
    if (has_diagonal)
        STEP(sum->steps, composite_view(sum->steps, tensor, &view, &factor.tensor));
    else
        factor.tensor = step_reshape(sum->steps, tensor, shape_for(sum, &factor.labels));
    return factor;
}

/* `order` lists all of the factor's labels. */
static clatch_tensor *arranged(const struct einsum *sum, const struct factor *factor,
                               const struct labels *order)
{
    int axes[CLATCH_MAX_RANK];
    for (int axis = 0; axis < order->count; axis++)
        axes[axis] = place_of(&factor->labels, order->items[axis]);
    return step_permute(sum->steps, factor->tensor, axes);
}

static struct factor summed_down_to(const struct einsum *sum, struct factor factor, label_set kept)
{
    struct factor total = {0};
    append_those_in(&total.labels, &factor.labels, kept);
    if (total.labels.count == factor.labels.count)
        return factor;
    struct labels order = total.labels;
    append_those_in(&order, &factor.labels, ~kept);
    const clatch_tensor *sums = step_reduce(sum->steps, CLATCH_REDUCE_SUM, sum->dtype,
                                            arranged(sum, &factor, &order), total.labels.count);
    total.tensor = step_reshape(sum->steps, sums, shape_for(sum, &total.labels));
    return total;
}

/* Lists the labels in the order of a batch of matrices, and gives its shape. Batch axes beyond the
 * room of a tensor join the one before. */
static struct dimensions as_matrices(const struct einsum *sum, const struct labels *batch,
                                     const struct labels *rows, const struct labels *columns,
                                     struct labels *order)
{
    const int batch_rank = (int)min_i64(batch->count, CLATCH_MAX_RANK - 2);
    struct dimensions shape = {batch_rank + 2, {1, 1, 1, 1, 1, 1, 1, 1}};
    *order = *batch;
    append_those_in(order, rows, ~(label_set)0);
    append_those_in(order, columns, ~(label_set)0);
    for (int at = 0; at < order->count; at++) {
        const int64_t axis = at < batch->count ? min_i64(at, batch_rank - 1)
                                               : batch_rank + (at >= batch->count + rows->count);
        shape.lengths[axis] =
            step_product(sum->steps, shape.lengths[axis], sum->lengths[order->items[at]]);
    }
    return shape;
}

/* Of the labels, those in `needed` stay. The product goes straight to `target`, if that is not NULL
 * and its strides allow, since a copy would keep a graph from fusing it. */
static struct factor multiply(const struct einsum *sum, struct factor a, struct factor b,
                              label_set needed, const struct factor *target)
{
    struct composite *steps = sum->steps;
    const label_set shared = set_of(&a.labels) & set_of(&b.labels);
    a = summed_down_to(sum, a, needed | shared);
    b = summed_down_to(sum, b, needed | shared);
    struct labels batch = {0}, rows = {0}, columns = {0}, terms = {0}, order;
    append_those_in(&batch, &a.labels, shared & needed);
    append_those_in(&terms, &a.labels, shared & ~needed);
    append_those_in(&rows, target ? &target->labels : &a.labels, set_of(&a.labels) & ~shared);
    append_those_in(&columns, target ? &target->labels : &b.labels, set_of(&b.labels) & ~shared);
    struct dimensions shape = as_matrices(sum, &batch, &rows, &terms, &order);
    const clatch_tensor *left = step_reshape(steps, arranged(sum, &a, &order), shape);
    shape = as_matrices(sum, &batch, &terms, &columns, &order);
    const clatch_tensor *right = step_reshape(steps, arranged(sum, &b, &order), shape);
    struct factor product = {0};
    shape = as_matrices(sum, &batch, &rows, &columns, &product.labels);
    if (product.labels.count > CLATCH_MAX_RANK)
        STEP(steps, FAIL(CLATCH_ERROR_UNSUPPORTED, "a product would have more than %d axes",
                         CLATCH_MAX_RANK));
    if (steps->status != CLATCH_OK)
        return (struct factor){0};
    product.tensor = target ? arranged(sum, target, &product.labels) : NULL;
    const bool is_in_place = product.tensor && can_be_seen_as(product.tensor, shape);
    if (!is_in_place)
        product.tensor = step_new(steps, target ? clatch_tensor_dtype(target->tensor) : sum->dtype,
                                  shape_for(sum, &product.labels), NULL);
    clatch_tensor *matrices = step_reshape(steps, product.tensor, shape);
    STEP(steps, clatch_gemm(steps->stream, matrices, left, right, &sum->options));
    return is_in_place ? *target : product;
}

static clatch_status contract(const struct einsum *sum, clatch_tensor *out, const char *text,
                              size_t count, const clatch_tensor *const *inputs)
{
    const struct factor target = as_factor(sum, out, &sum->result);
    struct factor product = {0};
    for (size_t index = 0; index < count; index++, text++) {
        struct labels labels;
        TRY(read_term(&text, inputs[index]->view.rank, 0, &labels));
        const struct factor next = as_factor(sum, inputs[index], &labels);
        const label_set needed = needed_after(sum, index);
        product = index ? multiply(sum, product, next, needed, index + 1 < count ? NULL : &target)
                        : summed_down_to(sum, next, needed);
        TRY(sum->steps->status);
    }
    if (product.tensor == target.tensor)
        return CLATCH_OK;
    const clatch_tensor *result = arranged(sum, &product, &target.labels);
    TRY(sum->steps->status);
    return clatch_copy(sum->steps->stream, target.tensor, result);
}

static clatch_status check_input(struct call *call, const clatch_tensor *input)
{
    TRY(call_add(call, CLATCH_OPERAND_IN, input, "an input"));
    TRY(check_type(dtype_of_parts(input->view.dtype), "an input", NUMBER_TYPE));
    return check_output_class(call, input->view.dtype);
}

clatch_status clatch_einsum(clatch_stream *stream, clatch_tensor *out, const char *equation,
                            size_t count, const clatch_tensor *const *inputs,
                            clatch_precision precision)
{
    API_CALL;
    REQUIRE(equation);
    REQUIRE(inputs);
    TRY(check_precision(precision));
    if (count == 0)
        return REFUSE("count is 0, but there must be an input");
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_PAD, TENSORS(out), NULL));
    COMPOSITE(steps, stream);
    struct einsum sum = {&steps, CLATCH_GEMM_OPTIONS_INIT,
                         .dtype = dtype_is_float(out->view.dtype) ? CLATCH_F32 : out->view.dtype};
    sum.options.precision = precision;
    for (size_t index = 0; index < count; index++)
        TRY(check_input(&call, inputs[index]));
    TRY(read_equation(&sum, equation, count, inputs));
    for (size_t index = 0; index < count; index++) {
        TRY(check_input(&call, inputs[index]));
        TRY(steps_check(&call, shape_for(&sum, &sum.result), NULL));
    }
    return contract(&sum, out, equation, count, inputs);
}
