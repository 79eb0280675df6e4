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

static void append(const char *variable, const char *entry)
{
    const char *earlier = environment_get(variable);
    set(variable, earlier && *earlier ? text_format("%s:%s", earlier, entry) : entry);
}

/* LD_PRELOAD ends a path at a space, which the list of folders does not. */
static void preload(const char *path)
{
    if (strchr(path, ':'))
        give_up(CODE_ERROR, text_format("%s cannot be preloaded, as its path has a colon", path));
    if (strchr(path, ' ')) {
        const char *name = strrchr(path, '/') + 1;
        append("LD_LIBRARY_PATH", text_format("%.*s", (int)(name - path), path));
        path = name;
    }
    append("LD_PRELOAD", path);
}

enum exit_code run_program(const struct request *request)
{
    /* The variable has room for one backend, and the preloaded library does without it. */
    const char *adapter = find_library("libggml-clatch.so");
    const char *other = environment_get("GGML_BACKEND_PATH");
    set("GGML_BACKEND_PATH", other && *other ? other : adapter);
    preload(find_library("clatch-ggml-preload.so"));
    set("CLATCH_DEVICE", request->device);
    set("CLATCH_TIER", request->tier);
    process_become(request->program);
    const int cause = errno;
    give_up(cause == ENOENT ? CODE_NO_PROGRAM : CODE_CANNOT_RUN,
            text_format("cannot run %s: %s", request->program[0], strerror(cause)));
}
