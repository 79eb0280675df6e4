/* The calling thread's failure message. Each shared library has its own. */
#pragma once

#include <clatch/status.h>

#define PRINTF_LIKE(format_at) __attribute__((format(__printf__, format_at, (format_at) + 1)))

/* The arguments may include error_message(), to put a prefix before it. */
PRINTF_LIKE(1) void error_set(const char *format, ...);
const char *error_message(void);
/* How many messages the thread has set. */
unsigned error_count(void);

/* Formatted text, which lasts until this thread's next. */
#define MESSAGE(...) (error_set(__VA_ARGS__), error_message())

/* A macro, so that static analysis sees which status comes back. */
#define FAIL(status, ...) (error_set(__VA_ARGS__), (status))
#define FAIL_NO_HOST_MEMORY() FAIL(CLATCH_ERROR_OUT_OF_MEMORY, "out of host memory")

/* For the result of an allocation. */
#define REQUIRE_MEMORY(pointer)           \
    do {                                  \
        if (!(pointer))                   \
            return FAIL_NO_HOST_MEMORY(); \
    } while (0)

#define TRY(call)                           \
    do {                                    \
        const clatch_status tried = (call); \
        if (tried != CLATCH_OK)             \
            return tried;                   \
    } while (0)
