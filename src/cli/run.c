/* clatch run: becomes a program that uses ggml, with the adapter in place. */
#include "base/os/environment.h"
#include "base/os/libraries.h"
#include "base/os/process.h"
#include "cli/cli.h"
#include "cli/output.h"

#include <errno.h>
#include <string.h>

static _Noreturn void give_up(enum exit_code code, const char *message)
{
    print_line(stderr, "clatch: %s", message);
    finish(code);
}

static const char *find_library(const char *name)
{
    char path[PATH_BYTES];
    /* The version's text lies in libclatch.so. */
    if (companion_find_beside(clatch_version(), name, path) != CLATCH_OK)
        give_up(CODE_ERROR, text_format("%s: %s", name, error_message()));
    return text_copy(path);
}

static void set(const char *variable, const char *value)
{
    if (value && !environment_set(variable, value))
        give_up(CODE_ERROR, text_format("cannot set %s: %s", variable, strerror(errno)));
}

enum exit_code run_program(const struct request *request)
{
    /* The variable has room for one backend, and the preloaded library does without it. */
    const char *adapter = find_library("libggml-clatch" LIBRARY_SUFFIX);
    const char *other = environment_get("GGML_BACKEND_PATH");
    const bool is_taken = other && *other && strcmp(other, adapter) != 0;
    set("GGML_BACKEND_PATH", is_taken ? NULL : adapter);
    const clatch_status status =
        process_preload(clatch_version(), "clatch-ggml-preload" LIBRARY_SUFFIX);
    if (status != CLATCH_OK && status != CLATCH_ERROR_UNSUPPORTED)
        give_up(CODE_ERROR, error_message());
    if (status != CLATCH_OK && is_taken)
        give_up(CODE_ERROR, text_format("GGML_BACKEND_PATH names another backend, and %s; unset it",
                                        error_message()));
    set("CLATCH_DEVICE", request->device);
    set("CLATCH_TIER", request->tier);
    process_become(request->program);
    const int cause = errno;
    give_up(cause == ENOENT ? CODE_NO_PROGRAM : CODE_CANNOT_RUN,
            text_format("cannot run %s: %s", request->program[0], strerror(cause)));
}
