#include "base/dtype.h"

#include "backend/formats.h"
#include "base/numbers.h"

#define FORMAT_TRAITS(dtype, name, length, bytes, ...) [dtype] = {name, length, bytes},
/* clang-format off */
const struct dtype_traits dtype_table[] = {
    [CLATCH_F32] = {"f32", 1, 4},   [CLATCH_F16] = {"f16", 1, 2}, [CLATCH_BF16] = {"bf16", 1, 2},
    [CLATCH_I32] = {"i32", 1, 4},   [CLATCH_I64] = {"i64", 1, 8}, [CLATCH_U8] = {"u8", 1, 1},
    [CLATCH_BOOL] = {"bool", 1, 1}, [CLATCH_I8] = {"i8", 1, 1},   [CLATCH_I16] = {"i16", 1, 2},
    [CLATCH_U16] = {"u16", 1, 2},   [CLATCH_U32] = {"u32", 1, 4}, [CLATCH_U64] = {"u64", 1, 8},
    [CLATCH_F64] = {"f64", 1, 8},   [CLATCH_C64] = {"c64", 1, 8}, [CLATCH_C128] = {"c128", 1, 16},
    WEIGHT_FORMATS(FORMAT_TRAITS)
};
/* clang-format on */

const struct dtype_traits *dtype_traits(clatch_dtype dtype)
{
    const bool known = (size_t)dtype < COUNT_OF(dtype_table) && dtype_table[dtype].name;
    return known ? &dtype_table[dtype] : NULL;
}
