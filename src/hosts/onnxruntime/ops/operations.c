#include "operations.h"

#include <string.h>

bool is_onnx_domain(const char *domain)
{
    return !*domain || strcmp(domain, "ai.onnx") == 0;
}

const struct operation *find_operation(const char *domain, const char *type)
{
    static const struct operation *const families[] = {
#define FAMILY(list) list,
#include "families.h"
    };
    const char *name = is_onnx_domain(domain) ? type : MESSAGE("%s.%s", domain, type);
    if (is_onnx_domain(domain) && strchr(type, '.'))
        return NULL;
    for (size_t family = 0; family < COUNT_OF(families); family++)
        for (const struct operation *operation = families[family]; operation->type; operation++)
            if (strcmp(operation->type, name) == 0)
                return operation;
    return NULL;
}

bool has_one_output(const struct node *node)
{
    for (int index = 1; index < node->outputs.count; index++)
        if (node->outputs.items[index])
            return false;
    return true;
}
