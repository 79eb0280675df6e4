#include "base/options.h"

#include "base/error.h"

#include <stdint.h>
#include <string.h>

enum {
    MAX_OPTIONS_BYTES = 4096
};

clatch_status options_read(void *options, size_t size, const void *given)
{
    if (!given)
        return CLATCH_OK;
    const size_t given_size = *(const size_t *)given;
    if (given_size < sizeof(size_t) || given_size > MAX_OPTIONS_BYTES ||
        given_size % sizeof(int32_t))
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT,
                    "options->size is %zu; start the options from their CLATCH_*_INIT macro",
                    given_size);
    for (size_t at = size; at < given_size; at++)
        if (((const char *)given)[at])
            return FAIL(CLATCH_ERROR_UNSUPPORTED, "the options set a field newer than Clatch %s",
                        PACKAGE_VERSION);
    memcpy(options, given, given_size < size ? given_size : size);
    return CLATCH_OK;
}
