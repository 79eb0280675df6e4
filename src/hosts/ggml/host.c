#include "host.h"

#include "base/os/libraries.h"

#include <stdio.h>
#include <stdlib.h>

/* The adapter serves 0.OLDEST_GGML_MINOR up to the last release of NEWEST_GGML_MAJOR.
 * m4/clatch_ggml.m4 reads these two lines. */
#define OLDEST_GGML_MINOR 11
#define NEWEST_GGML_MAJOR 1
/* The newest release of NEWEST_GGML_MAJOR that the tests have run on. */
#define TESTED_GGML_MINOR 0

struct host_functions host;

static const char *host_library;
static __typeof__(ggml_log_internal) *log_function;

void host_log_line(enum ggml_log_level level, const char *line)
{
    if (log_function)
        log_function(level, "clatch: %s\n", line);
}

void host_log_failed_node(const struct ggml_tensor *node, const char *cause)
{
    host_log(GGML_LOG_LEVEL_ERROR, "could not compute %s (%s): %s", node->name,
             host.ggml_op_desc(node), cause);
}

static bool log_goes_to_stderr(void)
{
    __typeof__(ggml_log_get) *get_log = host_find_function("ggml_log_get");
    ggml_log_callback callback = NULL;
    void *user_data = NULL;
    if (get_log)
        get_log(&callback, &user_data);
    return log_function && callback &&
           (void *)callback == host_find_function("ggml_log_callback_default");
}

void host_report_line(const char *line)
{
    host_log_line(GGML_LOG_LEVEL_WARN, line);
    if (!log_goes_to_stderr())
        (void)fprintf(stderr, "clatch: %s\n", line);
}

/* Language bindings load ggml privately, out of the default scope's sight, and each may bring a
 * version of its own. A caller that is no part of ggml gets whichever is there. */
static const char *library_of(const void *caller)
{
    static const char any[] = LIBRARY_PREFIX "ggml";
    const char *name = library_name_at(caller);
    return strncmp(name, any, strlen(any)) == 0 ? name : any;
}

void *host_find_function(const char *name)
{
    return loaded_function(host_library, name);
}

bool host_includes(const void *caller)
{
    const char *library = library_of(caller);
    if (loaded_function(library, "ggml_op_desc") == (void *)host.ggml_op_desc)
        return true;
    host_report_mismatch("offering no device to %s: this process has another copy of ggml, which "
                         "loaded the adapter first; run the two in separate processes",
                         library);
    return false;
}

static bool refuse_version(const char *version, const char *advice)
{
    host_report_mismatch("offering no device: the host is ggml %s, and this adapter serves ggml "
                         "0.%d to %d.x; %s",
                         version, OLDEST_GGML_MINOR, NEWEST_GGML_MAJOR, advice);
    return false;
}

static bool serves_version(void)
{
    __typeof__(ggml_version) *get_version = host_find_function("ggml_version");
    /* Ollama's patched copy returns NULL. */
    const char *version = get_version ? get_version() : NULL;
    char *dot = NULL;
    const long major = version ? strtol(version, &dot, 10) : 0;
    if (!version || dot == version || *dot != '.')
        return refuse_version("of unknown version",
                              "use an unmodified llama.cpp that was built with shared libraries");
    const long minor = strtol(dot + 1, NULL, 10);
    if (major > NEWEST_GGML_MAJOR)
        return refuse_version(version, "update Clatch, or use an older llama.cpp");
    if (major <= 0 && minor < OLDEST_GGML_MINOR)
        return refuse_version(version, "update llama.cpp");
    if (major == NEWEST_GGML_MAJOR && minor > TESTED_GGML_MINOR)
        host_report_mismatch("the host is ggml %s, and this adapter was tested up to %d.%d; if it "
                             "gets no Clatch device or misbehaves, update Clatch",
                             version, NEWEST_GGML_MAJOR, TESTED_GGML_MINOR);
    return true;
}

bool host_connect(const void *caller)
{
    host_library = library_of(caller);
    log_function = host_find_function("ggml_log_internal");
    if (!serves_version())
        return false;

    const char *missing = NULL;
#define FIND_HOST_FUNCTION(name)           \
    host.name = host_find_function(#name); \
    missing = host.name ? missing : #name;
    HOST_FUNCTIONS(FIND_HOST_FUNCTION)
    if (missing)
        host_report_mismatch("offering no device: the host does not export %s; update Clatch, or "
                             "use an unmodified llama.cpp that was built with shared libraries",
                             missing);
    return !missing;
}
