/* What every public function does at its edge. */
#ifndef CLATCH_CORE_EDGE_H
#define CLATCH_CORE_EDGE_H

#include "base/error.h"
#include "base/options.h"

#include <stddef.h>

/* Puts `prefix` before the message of a failure. */
static inline clatch_status prefix_failure(const char *prefix, clatch_status status)
{
    if (status != CLATCH_OK)
        error_set("%s: %s", prefix, error_message());
    return status;
}

#define API_RESULT(status) prefix_failure(__func__, (status))

#define REQUIRE(pointer)                                                        \
    do {                                                                        \
        if (!(pointer))                                                         \
            return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "%s is NULL", #pointer); \
    } while (0)

#define REFUSE(...) FAIL(CLATCH_ERROR_INVALID_ARGUMENT, __VA_ARGS__)

#endif
