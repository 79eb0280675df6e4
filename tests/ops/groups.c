#include "ops/groups.h"

#include <stdio.h>

struct form random_form(struct random *random, enum format_class lowest, enum format_class highest)
{
    const clatch_dtype dtype = random_type(random, lowest, highest);
    return (struct form){dtype, random_below(random, LAYOUT_COUNT)};
}

struct form random_float_form(struct random *random)
{
    static const clatch_dtype types[] = {CLATCH_F32, CLATCH_F16, CLATCH_BF16};
    const clatch_dtype dtype = types[random_below(random, COUNT_OF(types))];
    return (struct form){dtype, random_below(random, LAYOUT_COUNT)};
}

struct form random_optional_form(struct random *random)
{
    return random_below(random, 3) ? random_float_form(random) : FORM(ABSENT);
}

struct form random_index_form(struct random *random)
{
    const clatch_dtype dtype = random_below(random, 2) ? CLATCH_I32 : CLATCH_I64;
    return (struct form){dtype, random_below(random, LAYOUT_COUNT)};
}

struct form random_quantised_form(struct random *random)
{
    const clatch_dtype dtype = quantised_type(random_below(random, QUANTISED_TYPE_COUNT));
    return (struct form){dtype, random_below(random, TRANSPOSED)};
}

struct shape random_shape(struct random *random, int rank, int64_t longest)
{
    struct shape shape = {0};
    while (shape.rank < rank)
        shape = shape_with(shape, 1 + random_below(random, longest));
    return shape;
}

struct shape random_broadcast(struct random *random, struct shape shape, int kept)
{
    struct shape result = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        const bool spread = axis < shape.rank - kept && random_below(random, 3) == 0;
        if (!spread || result.rank > 0 || random_below(random, 2))
            result = shape_with(result, spread ? 1 : shape.lengths[axis]);
    }
    return result;
}

struct shape shape_of_matrices(struct shape batch, int64_t rows, int64_t columns, bool transposed)
{
    return shape_with(shape_with(batch, transposed ? columns : rows), transposed ? rows : columns);
}

const char *shape_text(struct shape shape)
{
    static char text[CLATCH_MAX_RANK * sizeof "x9223372036854775807"];
    int used = 0;
    for (int axis = 0; axis < shape.rank; axis++)
        used += snprintf(text + used, sizeof text - used, "x%" PRId64, shape.lengths[axis]);
    return used ? text + 1 : "a scalar";
}

struct test_tensor *output_or_in_place(struct form form, struct shape shape,
                                       struct test_tensor *input)
{
    return form.dtype ? case_output("out", form, shape) : input;
}

struct test_tensor *case_mask(struct form form, struct shape shape)
{
    struct test_tensor *mask = case_input("mask", form, shape, 2);
    for (int64_t i = 0; mask && i < mask->count; i++) {
        const int64_t length = shape.rank ? tensor_length(mask, 0) : 1, row = i / length;
        if (row == 1 || (row == 2 && i % length < length * 3 / 4) ||
            !random_below(case_random(), 3))
            tensor_set(mask, i, -INFINITY);
    }
    return mask;
}

struct test_tensor *case_whole_numbers(const char *name, struct form form, struct shape shape,
                                       int64_t low, int64_t high)
{
    struct test_tensor *tensor = case_output(name, form, shape);
    for (int64_t i = 0; tensor && i < tensor->count; i++)
        tensor_set(tensor, i, (double)(low + random_below(case_random(), high - low + 1)));
    return tensor;
}

struct test_tensor *case_indices(struct form form, struct shape shape, int64_t limit)
{
    /* Steps of a prime that is longer than any table visit each row once. */
    const int64_t prime = 1000003, start = random_below(case_random(), prime);
    /* In 32 bits, the third would be inside. */
    const int64_t outside[] = {-1, limit, form.dtype == CLATCH_I64 ? 1LL << 32 : INT32_MIN};
    struct test_tensor *indices = case_output("indices", form, shape);
    for (int64_t i = 0; i < indices->count; i++) {
        const int64_t n = i % tensor_length(indices, 0);
        const bool inside = n < limit && n % 4 != 2;
        tensor_set(indices, i, (double)(inside ? (start + i * prime) % limit : outside[i % 3]));
    }
    return indices;
}

void run_copy(struct test_tensor *out, const struct test_tensor *x)
{
    reference_copy(out, x);
    CASE_RUN(clatch_copy(test_stream(), out->view, x->view));
}
