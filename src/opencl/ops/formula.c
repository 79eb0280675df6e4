/* Passing the op list's formulas to kernels, so that each compiles only those that it uses. */
#include "opencl/ops/choose.h"

/* clang-format off */
#define TEXTS(real, whole) { \
    [CLATCH_F32] = ("FORMULA(float, uint, " real ", "), \
    [CLATCH_F64] = ("FORMULA(double, ulong, " real ", "), \
    [CLATCH_I32] = ("FORMULA(int, uint, " whole ", "), \
    [CLATCH_U32] = ("FORMULA(uint, uint, " whole ", "), \
    [CLATCH_I64] = ("FORMULA(long, ulong, " whole ", "), \
    [CLATCH_U64] = ("FORMULA(ulong, ulong, " whole ", ")}
#define OP_ENTRY(enumerator, number, name, arity, kind, real, whole) \
    [number] = {CLATCH_KIND_##kind, TEXTS(#real, #whole)},
/* clang-format on */

static const struct {
    clatch_op_kind kind;
    const char *texts[CLATCH_F64 + 1];
} ops[] = {[CLATCH_OP_NONE] = {CLATCH_KIND_ANY, TEXTS("a", "a")}, CLATCH_OP_LIST(OP_ENTRY)};

clatch_dtype carried_type(clatch_dtype dtype)
{
    return dtype_is_float(dtype) ? CLATCH_F32 : dtype;
}

clatch_dtype variable_type(clatch_dtype dtype)
{
    if (dtype_is_float(dtype) || dtype_bytes(dtype, 1) >= 4)
        return carried_type(dtype);
    return dtype_is_signed_integer(dtype) ? CLATCH_I32 : CLATCH_U32;
}

clatch_dtype step_result_type(clatch_map_step step)
{
    return ops[step.op].kind == CLATCH_KIND_TEST ? CLATCH_BOOL : carried_type(step.dtype);
}

void define_formula(struct launch *launch, const char *name, clatch_op op, clatch_dtype dtype,
                    int64_t code)
{
    struct variant *variant = &launch->variant;
    variant->defines[variant->define_count++] =
        (struct define){name, code, ops[op].texts[variable_type(dtype)]};
}
