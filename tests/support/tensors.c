#include "support/tensors.h"

#include "support/device.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    GUARD_BYTES = 512
};

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory)
        abort();
    return memory;
}

int64_t shape_count(const struct shape *shape)
{
    int64_t count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= shape->lengths[axis];
    return count;
}

struct shape shape_without(struct shape shape, int count)
{
    shape.rank -= count;
    return shape;
}

struct shape shape_with(struct shape shape, int64_t length)
{
    shape.lengths[shape.rank++] = length;
    return shape;
}

static int64_t block_length(const struct test_tensor *tensor)
{
    return (int64_t)clatch_dtype_block_length(tensor->form.dtype);
}

static int64_t bytes_of(const struct test_tensor *tensor, int64_t elements)
{
    return elements / block_length(tensor) * (int64_t)clatch_dtype_block_bytes(tensor->form.dtype);
}

/* Which axis is `depth` places from the innermost one in memory. */
static int axis_at_depth(const struct test_tensor *tensor, int depth)
{
    const int rank = tensor->shape.rank;
    if (tensor->form.layout == TRANSPOSED && rank >= 2 && depth < 2)
        depth = 1 - depth;
    if (tensor->form.layout == INTERLEAVED && rank >= 3 && (depth == 1 || depth == 2))
        depth = 3 - depth;
    return rank - 1 - depth;
}

static void lay_out(struct test_tensor *tensor)
{
    const enum layout layout = tensor->form.layout;
    const int first_free_depth = block_length(tensor) > 1;
    const int64_t row_multiple = 8 * block_length(tensor);
    int64_t span = 1;
    tensor->origin = GUARD_BYTES;
    for (int depth = 0; depth < tensor->shape.rank; depth++) {
        const int axis = axis_at_depth(tensor, depth);
        const int64_t length = tensor->shape.lengths[axis] ? tensor->shape.lengths[axis] : 1;
        if (layout == STEPPED && depth == first_free_depth)
            span *= 2;
        if (layout == PADDED && depth == 1)
            span = (span / row_multiple + 1) * row_multiple;
        const bool reversed = layout == REVERSED && depth >= first_free_depth;
        tensor->strides[axis] = reversed ? -span : span;
        tensor->origin += reversed ? bytes_of(tensor, span * (length - 1)) : 0;
        span *= length;
    }
    if (layout == UNALIGNED)
        tensor->origin += block_length(tensor) > 1 ? 2 : bytes_of(tensor, 1);
    tensor->byte_count = bytes_of(tensor, span) + GUARD_BYTES + GUARD_BYTES;
}

static void list_offsets(struct test_tensor *tensor)
{
    int64_t *offsets = tensor->offsets = allocate(tensor->count, sizeof *offsets), listed = 1;
    offsets[0] = tensor->origin;
    for (int axis = tensor->shape.rank - 1; tensor->count && axis >= 0; axis--) {
        for (int64_t index = 1; index < tensor->shape.lengths[axis]; index++) {
            const int64_t step = bytes_of(tensor, index * tensor->strides[axis]);
            for (int64_t i = 0; i < listed; i++)
                offsets[index * listed + i] = offsets[i] + step;
        }
        listed *= tensor->shape.lengths[axis];
    }
}

static void init_model(struct test_tensor *tensor, const char *name, struct form form,
                       struct shape shape)
{
    *tensor = (struct test_tensor){name, form, shape, .count = shape_count(&shape)};
    tensor->values = allocate(tensor->count, sizeof *tensor->values);
    tensor->written = allocate(tensor->count, sizeof *tensor->written);
    for (int64_t i = 0; i < tensor->count; i++)
        tensor->values[i].value = NAN;
}

void tensor_init(struct test_tensor *tensor, const char *name, struct form form, struct shape shape,
                 int serial)
{
    init_model(tensor, name, form, shape);
    lay_out(tensor);
    list_offsets(tensor);
    tensor->before = allocate(tensor->byte_count, 1);
    tensor->after = allocate(tensor->byte_count, 1);
    /* A NaN in each float type. As it differs between tensors, even a copied guard shows. */
    for (size_t i = 0; i < tensor->byte_count; i++)
        tensor->before[i] = i % 2 ? 0xff : 0xc1 + serial;
    const int64_t bytes = (int64_t)tensor->byte_count;
    ck_assert_ok(clatch_tensor_create(test_device(), CLATCH_U8, 1, &bytes, &tensor->memory));
    ck_assert_ok(clatch_tensor_view(tensor->memory, form.dtype, shape.rank, shape.lengths,
                                    tensor->strides, tensor->origin, &tensor->view));
}

void tensor_init_temporary(struct test_tensor *tensor, const char *name, struct shape shape)
{
    init_model(tensor, name, (struct form){CLATCH_F32, DENSE}, shape);
    ck_assert_ok(clatch_graph_temporary(test_stream(), CLATCH_F32, shape.rank, shape.lengths,
                                        &tensor->view));
}

void tensor_free(struct test_tensor *tensor)
{
    clatch_tensor_release(tensor->view);
    clatch_tensor_release(tensor->memory);
    free(tensor->values);
    free(tensor->written);
    free(tensor->offsets);
    free(tensor->before);
    free(tensor->after);
}

void tensor_set(struct test_tensor *tensor, int64_t flat, double value)
{
    uint8_t *element = tensor->before + tensor->offsets[flat];
    format_encode(tensor->form.dtype, value, element);
    tensor->values[flat] = bounded_exact(format_decode(tensor->form.dtype, element, 0));
}

void tensor_randomise(struct test_tensor *tensor, struct random *random, double limit)
{
    const int64_t length = block_length(tensor);
    for (int64_t flat = 0; flat < tensor->count; flat += length) {
        if (length == 1) {
            tensor_set(tensor, flat, random_between(random, -limit, limit));
            continue;
        }
        uint8_t *block = tensor->before + tensor->offsets[flat];
        format_random_block(tensor->form.dtype, random, block);
        for (int i = 0; i < length; i++)
            tensor->values[flat + i] = bounded_exact(format_decode(tensor->form.dtype, block, i));
    }
}

void tensor_expect(struct test_tensor *tensor, int64_t flat, struct bounded expected)
{
    tensor->values[flat] = expected;
    tensor->written[flat] = true;
}

const struct bounded *tensor_part(const struct test_tensor *tensor, int inner_rank,
                                  const struct shape *outer, int64_t flat)
{
    int64_t place = 0, span = 1;
    for (int from_end = 0; from_end < tensor->shape.rank; from_end++) {
        const int64_t length = tensor_length(tensor, from_end);
        if (from_end >= inner_rank) {
            const int64_t outer_length = outer->lengths[outer->rank - 1 - from_end + inner_rank];
            place += length == 1 ? 0 : flat % outer_length * span;
            flat /= outer_length;
        }
        span *= length;
    }
    return tensor->values + place;
}

int64_t tensor_length(const struct test_tensor *tensor, int from_end)
{
    return tensor->shape.lengths[tensor->shape.rank - 1 - from_end];
}

clatch_tensor *view_of(const struct test_tensor *tensor)
{
    return tensor ? tensor->view : NULL;
}

void tensor_upload(const struct test_tensor *tensor)
{
    ck_assert_ok(
        clatch_tensor_write(test_stream(), tensor->memory, tensor->before, tensor->byte_count));
}

static void print_list(const int64_t *numbers, int count)
{
    printf("[");
    for (int i = 0; i < count; i++)
        printf("%s%" PRId64, i ? ", " : "", numbers[i]);
    printf("]");
}

void tensor_print(const struct test_tensor *tensor)
{
    printf("    %s: %s ", tensor->name, clatch_dtype_name(tensor->form.dtype));
    print_list(tensor->shape.lengths, tensor->shape.rank);
    printf(", strides ");
    print_list(clatch_tensor_strides(tensor->view), tensor->shape.rank);
    printf(", from byte %" PRId64 "\n", tensor->origin);
}

static bool download(const struct test_tensor *tensor, uint8_t *bytes)
{
    if (clatch_tensor_read(test_stream(), tensor->memory, bytes, tensor->byte_count) == CLATCH_OK)
        return true;
    printf("  %s\n", clatch_last_error());
    return false;
}

static bool same_bytes(const struct test_tensor *tensor, const uint8_t *got, const uint8_t *wanted,
                       const char *complaint)
{
    if (memcmp(got, wanted, tensor->byte_count) == 0)
        return true;
    size_t first = 0;
    while (got[first] == wanted[first])
        first++;
    printf("  %s: byte %zu %s\n", tensor->name, first, complaint);
    return false;
}

/* Rounding never changes an order, so the bounds can be rounded as the result was. */
static bool within_bounds(clatch_dtype dtype, double got, struct bounded expected)
{
    if (isnan(expected.value))
        return isnan(got);
    if (expected.error == 0 && signbit(expected.value) && !signbit(got))
        return false;
    return got >= format_round(dtype, expected.value - expected.error) &&
           got <= format_round(dtype, expected.value + expected.error);
}

static void print_element(const struct test_tensor *tensor, int64_t flat)
{
    int64_t indices[CLATCH_MAX_RANK] = {0}, rest = flat;
    for (int axis = tensor->shape.rank - 1; axis >= 0; axis--) {
        indices[axis] = rest % tensor->shape.lengths[axis];
        rest /= tensor->shape.lengths[axis];
    }
    print_list(indices, tensor->shape.rank);
    printf(" is %.9g, not %.9g +- %.3g",
           format_decode(tensor->form.dtype, tensor->after + tensor->offsets[flat], 0),
           tensor->values[flat].value, tensor->values[flat].error);
}

struct verdict {
    int64_t wrong_count, first, worst;
    double worst_distance;
};

static void judge(const struct test_tensor *tensor, int64_t flat, int64_t offset,
                  struct verdict *verdict)
{
    const double got = format_decode(tensor->form.dtype, tensor->after + offset, 0);
    const bool poison =
        isnan(got) && tensor->before[offset + 1] == 0xff &&
        !memcmp(tensor->after + offset, tensor->before + offset, bytes_of(tensor, 1));
    if (!poison && within_bounds(tensor->form.dtype, got, tensor->values[flat]))
        return;
    const double distance = fmin(fabs(got - tensor->values[flat].value), INFINITY);
    if (verdict->wrong_count++ == 0)
        verdict->first = verdict->worst = flat;
    if (distance > verdict->worst_distance) {
        verdict->worst = flat;
        verdict->worst_distance = distance;
    }
}

bool tensor_matches_model(struct test_tensor *tensor)
{
    if (!download(tensor, tensor->after))
        return false;
    uint8_t *others = memcpy(allocate(tensor->byte_count, 1), tensor->after, tensor->byte_count);
    const int64_t size = bytes_of(tensor, 1);
    struct verdict verdict = {0};
    for (int64_t flat = 0; flat < tensor->count; flat++)
        if (tensor->written[flat]) {
            const int64_t offset = tensor->offsets[flat];
            judge(tensor, flat, offset, &verdict);
            memcpy(others + offset, tensor->before + offset, size);
        }
    if (verdict.wrong_count) {
        printf("  %s: %" PRId64 " of %" PRId64 " wrong; worst ", tensor->name, verdict.wrong_count,
               tensor->count);
        print_element(tensor, verdict.worst);
        printf("; first ");
        print_element(tensor, verdict.first);
        printf("\n");
    }
    const bool untouched = same_bytes(tensor, others, tensor->before, "should not have changed");
    free(others);
    return untouched && !verdict.wrong_count;
}

bool tensor_matches_first_run(const struct test_tensor *tensor)
{
    uint8_t *again = allocate(tensor->byte_count, 1);
    const bool same = download(tensor, again) &&
                      same_bytes(tensor, again, tensor->after, "differs on the second run");
    free(again);
    return same;
}
