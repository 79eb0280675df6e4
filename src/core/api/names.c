#include "core/api/edge.h"

#include "base/dtype.h"
#include "base/numbers.h"

const char *clatch_version(void)
{
    return PACKAGE_VERSION;
}

const char *clatch_status_name(clatch_status status)
{
    static const char *const names[] = {
        [CLATCH_OK] = "ok",
        [CLATCH_ERROR_INVALID_ARGUMENT] = "invalid argument",
        [CLATCH_ERROR_UNSUPPORTED] = "unsupported",
        [CLATCH_ERROR_OUT_OF_MEMORY] = "out of memory",
        [CLATCH_ERROR_NO_DEVICE] = "no device",
        [CLATCH_ERROR_BUILD] = "kernel build failed",
        [CLATCH_ERROR_DEVICE] = "device failure",
        [CLATCH_ERROR_IO] = "file error",
    };
    return (size_t)status < COUNT_OF(names) ? names[status] : "unknown status";
}

const char *clatch_last_error(void)
{
    return error_message();
}

const char *clatch_dtype_name(clatch_dtype dtype)
{
    const struct dtype_traits *traits = dtype_traits(dtype);
    return traits ? traits->name : NULL;
}

size_t clatch_dtype_block_length(clatch_dtype dtype)
{
    const struct dtype_traits *traits = dtype_traits(dtype);
    return traits ? (size_t)traits->block_length : 0;
}

size_t clatch_dtype_block_bytes(clatch_dtype dtype)
{
    const struct dtype_traits *traits = dtype_traits(dtype);
    return traits ? (size_t)traits->block_bytes : 0;
}
