/* Matrix products. */
#include "tensors.h"

clatch_tensor *product_input(struct recorder *recorder, int index)
{
    const struct value *value = value_at(&recorder->node->inputs, index);
    clatch_tensor *tensor = input(recorder, index);
    if (value && value->stays_half && !value->reaches_a_half && !recorder->widens_all)
        watch_halves(recorder, tensor);
    return tensor;
}

clatch_precision product_precision(const struct recorder *recorder)
{
    return recorder->node->inputs.items[0]->dtype == CLATCH_F16 ? CLATCH_PRECISION_NARROW
                                                                : CLATCH_PRECISION_EXACT;
}

static clatch_tensor *multiply(struct recorder *recorder, const clatch_tensor *a,
                               const clatch_tensor *b, const clatch_gemm_options *options)
{
    clatch_tensor *out = new_result(recorder, output_type(recorder, 0), CLATCH_ORDER_ROW_MAJOR);
    return result(recorder, clatch_gemm(recorder->stream, out, a, b, options), out);
}

static clatch_tensor *record_matmul(struct recorder *recorder)
{
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.precision = product_precision(recorder);
    const clatch_tensor *a = product_input(recorder, 0), *b = product_input(recorder, 1);
    const bool is_row = clatch_tensor_rank(a) == 1, is_column = clatch_tensor_rank(b) == 1;
    clatch_tensor *out = multiply(recorder, is_row ? insert_axis(recorder, a, 0) : a,
                                  is_column ? insert_axis(recorder, b, 1) : b, &options);
    if (is_row)
        out = remove_axis(recorder, out, clatch_tensor_rank(out) - 2);
    if (is_column)
        out = remove_axis(recorder, out, clatch_tensor_rank(out) - 1);
    return out;
}

static clatch_tensor *record_gemm(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const double beta = real_attribute(node, "beta", 1);
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.precision = product_precision(recorder);
    options.alpha = real_attribute(node, "alpha", 1);
    options.transpose_a = integer_attribute(node, "transA", 0) != 0;
    options.transpose_b = integer_attribute(node, "transB", 0) != 0;
    options.bias = beta == 0 ? NULL : input(recorder, 2);
    if (options.bias && beta != 1)
        options.bias = scale(recorder, options.bias, beta, 0);
    return multiply(recorder, product_input(recorder, 0), product_input(recorder, 1), &options);
}

const struct operation product_operations[] = {
    {"Gemm", 7, FLOAT_TYPES, record_gemm, .summed_axis = -2, .growth = SUMS_PRODUCTS},
    {"MatMul", 1, NUMBER_TYPES, record_matmul, .summed_axis = -2, .growth = SUMS_PRODUCTS},
    {0},
};
