#include "ops/maps.h"

int op_count(void)
{
    int count = 0;
    while (clatch_op_name(count + 1))
        count++;
    return count;
}

bool op_takes(clatch_op op, clatch_dtype dtype)
{
    const clatch_op_kind kind = clatch_op_get_kind(op);
    if (dtype == CLATCH_BOOL)
        return kind != CLATCH_KIND_NUMBER && kind != CLATCH_KIND_INTEGER;
    return !format_is_float(dtype) || (kind != CLATCH_KIND_BITS && kind != CLATCH_KIND_INTEGER);
}

static clatch_input input_of(struct argument argument)
{
    if (!argument.is_scalar)
        return clatch_input_tensor(argument.tensor->view);
    const long double value = tensor_get(argument.tensor, 0);
    if (argument.tensor->form.dtype == CLATCH_F64)
        return clatch_input_real((double)value);
    return (clatch_input){.type = argument.tensor->form.dtype, .value.u64 = bits_of_whole(value)};
}

void run_map(clatch_op op, struct test_tensor *out, const struct argument *arguments)
{
    const int count = arity_of(op);
    clatch_input inputs[3];
    for (int i = 0; i < count; i++)
        inputs[i] = input_of(arguments[i]);
    const clatch_dtype wanted = reference_result_type(op, arguments);
    clatch_dtype dtype = 0;
    if (clatch_result_type(op, count, inputs, &dtype) != CLATCH_OK)
        case_fail("%s", clatch_last_error());
    else if (dtype != wanted)
        case_fail("the result is %s, not %s", clatch_dtype_name(dtype), clatch_dtype_name(wanted));
    reference_map(op, out, arguments);
    CASE_RUN(clatch_elementwise(test_stream(), op, out->view, count, inputs));
}
