/* Einsum. */
#include "tensors.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *equation_of(const struct node *node)
{
    return text_attribute(node, "equation", "");
}

/* Of two inputs, the one product has no more axes than the output. With more inputs it may have
 * all. */
static bool accepts_einsum(const struct node *node)
{
    const char *equation = equation_of(node);
    int letters = 0, spread = 0;
    for (const char *at = equation; *at; at++)
        letters += isalpha((unsigned char)*at) && strchr(equation, *at) == at;
    for (int index = 0; index < node->inputs.count && strchr(equation, '.'); index++) {
        const struct value *value = node->inputs.items[index];
        int rank = value && value->rank != UNKNOWN_RANK ? value->rank : CLATCH_MAX_RANK;
        for (; *equation && *equation != ',' && *equation != '-'; equation++)
            rank -= isalpha((unsigned char)*equation) != 0;
        equation += *equation == ',';
        spread = (int)max_i64(spread, rank);
    }
    return node->inputs.count <= 2 || letters + spread <= CLATCH_MAX_RANK;
}

static clatch_tensor *record_einsum(struct recorder *recorder)
{
    const int count = recorder->node->inputs.count;
    const clatch_tensor **inputs = allocated(recorder, calloc((size_t)count, sizeof(void *)));
    if (!inputs)
        return NULL;
    for (int index = 0; index < count; index++)
        inputs[index] = product_input(recorder, index);
    clatch_tensor *out = new_result(recorder, output_type(recorder, 0), CLATCH_ORDER_ROW_MAJOR);
    check(recorder, clatch_einsum(recorder->stream, out, equation_of(recorder->node), (size_t)count,
                                  inputs, product_precision(recorder)));
    free((void *)inputs);
    return out;
}

const struct operation einsum_operations[] = {
    {"Einsum", 12, NUMBER_TYPES, record_einsum, .accepts = accepts_einsum, .growth = SUMS_PRODUCTS},
    {0},
};
