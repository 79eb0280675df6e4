/* Matrix products. */
#include "affine.h"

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

clatch_tensor *multiply_matrices(struct recorder *recorder, clatch_dtype dtype,
                                 const clatch_tensor *a, const clatch_tensor *b,
                                 const clatch_gemm_options *options)
{
    const bool is_row = clatch_tensor_rank(a) == 1, is_column = clatch_tensor_rank(b) == 1;
    clatch_tensor *out = new_result(recorder, dtype, CLATCH_ORDER_ROW_MAJOR);
    check(recorder, clatch_gemm(recorder->stream, out, is_row ? insert_axis(recorder, a, 0) : a,
                                is_column ? insert_axis(recorder, b, 1) : b, options));
    if (is_row)
        out = remove_axis(recorder, out, clatch_tensor_rank(out) - 2);
    if (is_column)
        out = remove_axis(recorder, out, clatch_tensor_rank(out) - 1);
    return out;
}

/* MatMul is a Gemm without attributes. A vector has no axes to swap. */
static clatch_tensor *record_product(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const double beta = real_attribute(node, "beta", 1);
    clatch_gemm_options options = CLATCH_GEMM_OPTIONS_INIT;
    options.alpha = real_attribute(node, "alpha", 1);
    options.bias = beta == 0 ? NULL : input(recorder, 2);
    if (options.bias && beta != 1)
        options.bias = scale(recorder, options.bias, beta, 0);
    clatch_tensor *a = product_input(recorder, 0), *b = product_input(recorder, 1);
    options.transpose_a = integer_attribute(node, "transA", 0) && clatch_tensor_rank(a) > 1;
    options.transpose_b = integer_attribute(node, "transB", 0) && clatch_tensor_rank(b) > 1;
    if (is_packed(b))
        return multiply_packed(recorder, output_type(recorder, 0), a, b, options,
                               node->inputs.items[0]->dtype == CLATCH_F16);
    options.precision = product_precision(recorder);
    return multiply_matrices(recorder, output_type(recorder, 0), a, b, &options);
}

static bool keeps_its_batch(const struct node *node)
{
    return !integer_attribute(node, "transBatchA", 0) && !integer_attribute(node, "transBatchB", 0);
}

const struct operation product_operations[] = {
    {"Gemm", 7, FLOAT_TYPES, record_product, .summed_axis = -2, .growth = SUMS_PRODUCTS},
    {"MatMul", 1, NUMBER_TYPES, record_product, .summed_axis = -2, .growth = SUMS_PRODUCTS},
    {MICROSOFT "FusedMatMul", 1, FLOAT_TYPES, record_product, .summed_axis = -2,
     .growth = SUMS_PRODUCTS, .accepts = keeps_its_batch,
     KNOWS("alpha transA transB transBatchA transBatchB", 2, 1)},
    {0},
};
