#include "base/dtype.h"
#include "cli/workloads/parts.h"

#include <string.h>

double rounding_step(clatch_dtype dtype)
{
    switch (dtype) {
    case CLATCH_F64:
        return 0x1p-52;
    case CLATCH_F32:
        return 0x1p-23;
    case CLATCH_F16:
        return 0x1p-10;
    default:
        return 0x1p-7;
    }
}

/* Arithmetic may lose 256 steps to the order of a sum and to a driver's exp and division. */
static double tolerance_of(clatch_dtype out)
{
    if (!dtype_is_float(out) && out != CLATCH_F64)
        return 0;
    return 256 * rounding_step(out == CLATCH_F64 ? out : CLATCH_F32) + rounding_step(out);
}

double workload_bytes(const struct workload *workload)
{
    double bytes = 0;
    for (size_t i = 0; i < WORKLOAD_MAX_OPERANDS; i++) {
        const struct operand *operand = &workload->operands[i];
        if (operand->dtype && operand->content != CONTENT_TEMPORARY)
            bytes += (double)operand_packed_bytes(operand);
    }
    return bytes;
}

bool workload_has_type(const struct workload *workload, clatch_dtype dtype)
{
    for (size_t i = 0; i < WORKLOAD_MAX_OPERANDS; i++)
        if (workload->operands[i].dtype == dtype)
            return true;
    return false;
}

struct workload describe(struct operand out, struct operand first, struct operand second)
{
    struct workload workload = {
        .operands = {holding(CONTENT_POISON, 1, out), first, second},
        .tolerance = tolerance_of(out.dtype),
    };
    memcpy(workload.sizes, first.dtype ? first.shape : out.shape, sizeof workload.sizes);
    return workload;
}

struct workload describe_map(clatch_dtype dtype, struct operand first, struct operand second)
{
    struct operand out = first;
    out.dtype = dtype;
    return describe(out, first, second);
}
