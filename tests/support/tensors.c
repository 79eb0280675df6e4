#include "support/tensors.h"

#include "base/dtype.h"
#include "base/numbers.h"
#include "support/device.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    GUARD_BYTES = 512,
    /* Past this many random elements, runs of those are copied, which is far cheaper. */
    FRESH_ELEMENTS = 1 << 14,
    RUN_LENGTH = 256,
};

static void *allocate_uncleared(size_t count, size_t size)
{
    void *memory = malloc((count + 1) * size);
    if (!memory)
        abort();
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return memset(allocate_uncleared(count, size), 0, (count + 1) * size);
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
    if (tensor->form.layout == CHANNELS_LAST && rank >= 3 && depth < 3)
        depth = (depth + 2) % 3;
    return rank - 1 - depth;
}

static void lay_out(struct test_tensor *tensor)
{
    const enum layout layout = tensor->form.layout;
    const int first_free_depth = block_length(tensor) > 1;
    const int64_t row_multiple = bytes_of(tensor, 1) == 1 ? 16 : 8 * block_length(tensor);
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
        tensor->origin += dtype_alignment(tensor->form.dtype);
    tensor->byte_count = bytes_of(tensor, span) + GUARD_BYTES + GUARD_BYTES;
}

static void list_offsets(struct test_tensor *tensor)
{
    int64_t *offsets = tensor->offsets = allocate_uncleared(tensor->count, sizeof *offsets),
            listed = 1;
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
    tensor->values = allocate_uncleared(tensor->count, sizeof *tensor->values);
    tensor->written = allocate(tensor->count, sizeof *tensor->written);
    for (int64_t i = 0; i < tensor->count; i++)
        tensor->values[i] = (struct bounded){NAN, 0};
}

void tensor_init(struct test_tensor *tensor, const char *name, struct form form, struct shape shape,
                 int serial)
{
    init_model(tensor, name, form, shape);
    lay_out(tensor);
    list_offsets(tensor);
    tensor->before = allocate_uncleared(tensor->byte_count, 1);
    tensor->after = allocate_uncleared(tensor->byte_count, 1);
    const int64_t bytes = (int64_t)tensor->byte_count;
    /* A NaN in each float type. As it differs between tensors, even a copied guard shows. */
    for (size_t i = 0; i < sizeof tensor->poison; i++)
        tensor->poison[i] = i % 2 ? 0xff : 0xef + serial;
    memcpy(tensor->before, tensor->poison, sizeof tensor->poison);
    for (int64_t done = sizeof tensor->poison; done < bytes; done *= 2)
        memcpy(tensor->before + done, tensor->before, min_i64(done, bytes - done));
    ck_assert_ok(clatch_tensor_create(test_device(), CLATCH_U8, 1, &bytes, &tensor->memory));
    ck_assert_ok(clatch_tensor_view(tensor->memory, form.dtype, shape.rank, shape.lengths,
                                    tensor->strides, tensor->origin, &tensor->view));
}

void tensor_init_temporary(struct test_tensor *tensor, const char *name, clatch_dtype dtype,
                           struct shape shape)
{
    init_model(tensor, name, (struct form){dtype, DENSE}, shape);
    ck_assert_ok(
        clatch_graph_temporary(test_stream(), dtype, shape.rank, shape.lengths, &tensor->view));
}

void tensor_free(struct test_tensor *tensor)
{
    clatch_tensor_release(tensor->view);
    clatch_tensor_release(tensor->memory);
    free(tensor->values);
    free(tensor->written);
    free(tensor->intervals);
    free(tensor->offsets);
    free(tensor->before);
    free(tensor->after);
}

void tensor_set(struct test_tensor *tensor, int64_t flat, long double value)
{
    format_encode(tensor->form.dtype, value, tensor->before + tensor->offsets[flat]);
    tensor->values[flat] = bounded_exact((double)tensor_get(tensor, flat));
}

long double tensor_get(const struct test_tensor *tensor, int64_t flat)
{
    const uint8_t *element = tensor->before + tensor->offsets[flat];
    if (tensor->form.dtype == CLATCH_BOOL)
        return *element != 0;
    return format_decode_exactly(tensor->form.dtype, element);
}

static long double random_value(clatch_dtype dtype, struct random *random, double limit)
{
    if (format_is_float(dtype))
        return random_between(random, -limit, limit);
    if (dtype == CLATCH_BOOL)
        return random_below(random, 2);
    const long double value = format_wrap(dtype, random_bits(random));
    return fabsl(value) <= limit ? value : fmodl(value, floor(limit) + 1);
}

/* Whether `count` elements from `flat` lie side by side. They do if the first and last say so. */
static bool is_run(const struct test_tensor *tensor, int64_t flat, int64_t count)
{
    const int64_t last = count - block_length(tensor);
    return tensor->strides[tensor->shape.rank - 1] == 1 && tensor->form.layout != INTERLEAVED &&
           tensor->offsets[flat + last] - tensor->offsets[flat] == bytes_of(tensor, last);
}

static void copy_run(struct test_tensor *tensor, int64_t to, int64_t from, int64_t count)
{
    memcpy(tensor->values + to, tensor->values + from, count * sizeof *tensor->values);
    const int64_t step =
        is_run(tensor, to, count) && is_run(tensor, from, count) ? count : block_length(tensor);
    const int64_t bytes = bytes_of(tensor, step);
    for (int64_t i = 0; i < count; i += step)
        memcpy(tensor->before + tensor->offsets[to + i], tensor->before + tensor->offsets[from + i],
               bytes);
}

void tensor_randomise(struct test_tensor *tensor, struct random *random, double limit)
{
    const clatch_dtype dtype = tensor->form.dtype;
    const int64_t length = block_length(tensor);
    for (int64_t flat = 0; flat < min_i64(tensor->count, FRESH_ELEMENTS); flat += length) {
        if (length == 1) {
            tensor_set(tensor, flat, random_value(dtype, random, limit));
            continue;
        }
        uint8_t *block = tensor->before + tensor->offsets[flat];
        format_random_block(dtype, random, block);
        for (int i = 0; i < length; i++)
            tensor->values[flat + i] = bounded_exact(format_decode(dtype, block, i));
    }
    for (int64_t flat = FRESH_ELEMENTS; flat < tensor->count; flat += RUN_LENGTH)
        copy_run(tensor, flat, random_below(random, FRESH_ELEMENTS - RUN_LENGTH) / length * length,
                 min_i64(RUN_LENGTH, tensor->count - flat));
}

void tensor_expect(struct test_tensor *tensor, int64_t flat, struct bounded expected)
{
    tensor->values[flat] = expected;
    tensor->written[flat] = true;
}

void tensor_expect_values(struct test_tensor *tensor, const double *values, double error)
{
    for (int64_t flat = 0; flat < tensor->count; flat++)
        tensor_expect(tensor, flat, (struct bounded){values[flat], error});
}

void tensor_expect_within(struct test_tensor *tensor, int64_t flat, struct interval expected)
{
    if (!tensor->intervals)
        tensor->intervals = allocate(tensor->count, sizeof *tensor->intervals);
    tensor->intervals[flat] = expected;
    tensor->written[flat] = true;
}

int64_t tensor_place(const struct test_tensor *tensor, int inner_rank, const struct shape *outer,
                     int64_t flat)
{
    if (inner_rank == 0 && tensor->count == shape_count(outer))
        return flat;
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
    return place;
}

const struct bounded *tensor_part(const struct test_tensor *tensor, int inner_rank,
                                  const struct shape *outer, int64_t flat)
{
    return tensor->values + tensor_place(tensor, inner_rank, outer, flat);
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
