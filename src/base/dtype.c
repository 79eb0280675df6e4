#include "base/dtype.h"

#include "base/numbers.h"

const struct dtype_traits dtype_table[] = {
    [CLATCH_F32] = {"f32", 1, 4},       [CLATCH_F16] = {"f16", 1, 2},
    [CLATCH_BF16] = {"bf16", 1, 2},     [CLATCH_I32] = {"i32", 1, 4},
    [CLATCH_I64] = {"i64", 1, 8},       [CLATCH_U8] = {"u8", 1, 1},
    [CLATCH_BOOL] = {"bool", 1, 1},     [CLATCH_I8] = {"i8", 1, 1},
    [CLATCH_I16] = {"i16", 1, 2},       [CLATCH_U16] = {"u16", 1, 2},
    [CLATCH_U32] = {"u32", 1, 4},       [CLATCH_U64] = {"u64", 1, 8},
    [CLATCH_F64] = {"f64", 1, 8},       [CLATCH_Q4_0] = {"q4_0", 32, 18},
    [CLATCH_Q5_0] = {"q5_0", 32, 22},   [CLATCH_Q8_0] = {"q8_0", 32, 34},
    [CLATCH_Q4_K] = {"q4_K", 256, 144}, [CLATCH_Q5_K] = {"q5_K", 256, 176},
    [CLATCH_Q6_K] = {"q6_K", 256, 210},
};

const struct dtype_traits *dtype_traits(clatch_dtype dtype)
{
    const bool known = (size_t)dtype < COUNT_OF(dtype_table) && dtype_table[dtype].name;
    return known ? &dtype_table[dtype] : NULL;
}
