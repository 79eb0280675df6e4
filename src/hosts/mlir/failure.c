#include "failure.h"
#include "base/os/threads.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

static _Thread_local const char *current_call;

static struct mutex lock;
static atomic_bool has_failed;
/* With room for a compiler's log. */
static char message[8192];
static clatch_log_fn error_log;
static void *error_log_user_data;

bool begin_call(const char *name)
{
    current_call = name;
    return !has_failed;
}

void record_failure(const char *format, ...)
{
    LOCK_SCOPE(&lock);
    if (!has_failed) {
        const int prefix = snprintf(message, sizeof message, "%s: ", current_call);
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message + prefix, sizeof message - (size_t)prefix, format, arguments);
        va_end(arguments);
        has_failed = true;
        /* Generated code asks for no errors, so it would otherwise never be seen. */
        if (error_log)
            error_log(error_log_user_data, CLATCH_LOG_ERROR, message);
        else
            fprintf(stderr, "clatch: %s\nclatch: no more kernels run, and all results are void\n",
                    message);
    }
}

const char *clatch_mlir_error(void)
{
    return has_failed ? message : NULL;
}

void clatch_mlir_clear_error(void)
{
    has_failed = false;
}

void clatch_mlir_set_error_log(clatch_log_fn log, void *user_data)
{
    LOCK_SCOPE(&lock);
    error_log = log;
    error_log_user_data = user_data;
}
