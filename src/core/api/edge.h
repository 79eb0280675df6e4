/* What every public function does at its edge. */
#pragma once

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

struct api_call {
    const char *name;
    unsigned errors_before;
};

static inline void api_call_end(const struct api_call *call)
{
    if (error_count() != call->errors_before)
        error_set("%s: %s", call->name, error_message());
}

/* Begins a public function. However it returns, its name comes before a message that it leaves. */
#define API_CALL                   \
    const struct api_call api_call \
        __attribute__((cleanup(api_call_end), unused)) = {__func__, error_count()}

#define REQUIRE(pointer)                                                        \
    do {                                                                        \
        if (!(pointer))                                                         \
            return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "%s is NULL", #pointer); \
    } while (0)

#define REFUSE(...) FAIL(CLATCH_ERROR_INVALID_ARGUMENT, __VA_ARGS__)
