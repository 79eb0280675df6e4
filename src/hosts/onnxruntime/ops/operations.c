#include "operations.h"

#include <string.h>

bool is_onnx_domain(const char *domain)
{
    return !*domain || strcmp(domain, "ai.onnx") == 0;
}

const struct operation *find_operation(const char *type)
{
    static const struct operation *const families[] = {
        activation_operations, elementwise_operations, image_operations,   gather_operations,
        piece_operations,      norm_operations,        product_operations, reduction_operations,
        shape_operations,      source_operations,
    };
    for (size_t family = 0; family < COUNT_OF(families); family++)
        for (const struct operation *operation = families[family]; operation->type; operation++)
            if (strcmp(operation->type, type) == 0)
                return operation;
    return NULL;
}

bool runs_on_host(const struct node *node)
{
    for (int index = 0; index < node->outputs.count; index++)
        if (node->outputs.items[index] && node->outputs.items[index]->is_needed_on_host)
            return true;
    return node->operation->reads_only_shape;
}

bool has_one_output(const struct node *node)
{
    for (int index = 1; index < node->outputs.count; index++)
        if (node->outputs.items[index])
            return false;
    return true;
}
