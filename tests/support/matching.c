#include "support/matching.h"

#include "support/device.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_list(const int64_t *numbers, int count)
{
    printf("[");
    for (int i = 0; i < count; i++)
        printf("%s%" PRId64, i ? ", " : "", numbers[i]);
    printf("]");
}

void tensor_print(const struct test_tensor *tensor, int64_t flat)
{
    printf("    %s: %s ", tensor->name, clatch_dtype_name(tensor->form.dtype));
    print_list(tensor->shape.lengths, tensor->shape.rank);
    printf(", strides ");
    print_list(clatch_tensor_strides(tensor->view), tensor->shape.rank);
    printf(", from byte %" PRId64, tensor->origin);
    if (flat >= 0 && tensor->memory && format_class_of(tensor->form.dtype) != FORMAT_QUANTISED)
        printf("; there it held %.20Lg", tensor_get(tensor, flat));
    printf("\n");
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

static struct interval expected_of(const struct test_tensor *tensor, int64_t flat)
{
    if (tensor->intervals)
        return tensor->intervals[flat];
    const struct bounded model = tensor->values[flat];
    if (model.error == 0)
        return (struct interval){model.value, model.value};
    return (struct interval){model.value - model.error, model.value + model.error};
}

static bool in_order(long double first, long double second)
{
    return first < second || (first == second && (signbit(first) || !signbit(second)));
}

static long double element_after(const struct test_tensor *tensor, int64_t flat)
{
    const clatch_dtype dtype = tensor->form.dtype;
    const uint8_t *element = tensor->after + tensor->offsets[flat];
    if (format_class_of(dtype) == FORMAT_QUANTISED)
        return format_decode(dtype, element, (int)(flat % clatch_dtype_block_length(dtype)));
    return format_decode_exactly(dtype, element);
}

static bool is_right(const struct test_tensor *tensor, int64_t flat, int64_t size)
{
    const clatch_dtype dtype = tensor->form.dtype;
    const uint8_t *element = tensor->after + tensor->offsets[flat];
    if (!tensor->intervals && tensor->values[flat].error == INFINITY)
        return !isnan(format_decode(dtype, element, 0));
    const long double got = element_after(tensor, flat);
    const struct interval expected = expected_of(tensor, flat);
    if (isnan(expected.low) || isnan(expected.high))
        return isnan(got) && memcmp(element, tensor->poison, size < 8 ? size : 8) != 0;
    /* Rounding never changes an order, so the bounds can be rounded as the result was. */
    return in_order(format_round(dtype, expected.low), got) &&
           in_order(got, format_round(dtype, expected.high));
}

static void print_element(const struct test_tensor *tensor, int64_t flat)
{
    int64_t indices[CLATCH_MAX_RANK] = {0}, rest = flat;
    for (int axis = tensor->shape.rank - 1; axis >= 0; axis--) {
        indices[axis] = rest % tensor->shape.lengths[axis];
        rest /= tensor->shape.lengths[axis];
    }
    print_list(indices, tensor->shape.rank);
    const int digits = format_bits(tensor->form.dtype) > 32 || tensor->intervals ? 20 : 9;
    const struct interval expected = expected_of(tensor, flat);
    printf(" is %.*Lg, not %.*Lg", digits, element_after(tensor, flat), digits, expected.low);
    if (expected.high > expected.low)
        printf(" to %.*Lg", digits, expected.high);
}

bool tensor_matches_model(struct test_tensor *tensor, int64_t *first_wrong)
{
    if (!download(tensor, tensor->after))
        return false;
    if (!memchr(tensor->written, true, tensor->count))
        return same_bytes(tensor, tensor->after, tensor->before, "should not have changed");
    uint8_t *others = memcpy(allocate(tensor->byte_count, 1), tensor->after, tensor->byte_count);
    const int64_t size = (int64_t)clatch_dtype_block_bytes(tensor->form.dtype);
    int64_t wrong_count = 0, last_wrong = 0;
    for (int64_t flat = 0; flat < tensor->count; flat++)
        if (tensor->written[flat]) {
            if (!is_right(tensor, flat, size)) {
                *first_wrong = wrong_count++ ? *first_wrong : flat;
                last_wrong = flat;
            }
            for (int64_t at = tensor->offsets[flat], end = at + size; at < end; at++)
                others[at] = tensor->before[at];
        }
    if (wrong_count) {
        printf("  %s: %" PRId64 " of %" PRId64 " wrong; first ", tensor->name, wrong_count,
               tensor->count);
        print_element(tensor, *first_wrong);
        printf("; last ");
        print_element(tensor, last_wrong);
        printf("\n");
    }
    const bool untouched = same_bytes(tensor, others, tensor->before, "should not have changed");
    free(others);
    return untouched && !wrong_count;
}

bool tensor_matches_first_run(const struct test_tensor *tensor)
{
    uint8_t *again = allocate(tensor->byte_count, 1);
    const bool same = download(tensor, again) &&
                      same_bytes(tensor, again, tensor->after, "differs on the second run");
    free(again);
    return same;
}
