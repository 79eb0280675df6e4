#include "host.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ggml changes its tables without raising GGML_BACKEND_API_VERSION, so its release number is the
 * only guide. m4/clatch_ggml.m4 reads these two lines. */
#define OLDEST_GGML_MINOR 11
#define NEWEST_GGML_MINOR 21

struct host_functions host;

static __typeof__(ggml_log_internal) *log_function;

void host_log(enum ggml_log_level level, const char *format, ...)
{
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    if (log_function)
        log_function(level, "clatch: %s\n", line);
}

/* A language binding may have loaded ggml privately, out of the default scope's sight. */
static void *find_function(const char *name)
{
    void *function = dlsym(RTLD_DEFAULT, name);
    void *library = function ? NULL : dlopen("libggml-base.so.0", RTLD_NOW | RTLD_NOLOAD);
    if (library) {
        function = dlsym(library, name);
        dlclose(library);
    }
    return function;
}

static bool is_known_version(const char *version)
{
    if (strncmp(version, "0.", 2) != 0)
        return false;
    const long minor = strtol(version + 2, NULL, 10);
    return minor >= OLDEST_GGML_MINOR && minor <= NEWEST_GGML_MINOR;
}

bool host_connect(void)
{
    log_function = find_function("ggml_log_internal");
    __typeof__(ggml_version) *get_version = find_function("ggml_version");
    const char *version = get_version ? get_version() : "of unknown version";
    if (!is_known_version(version)) {
        host_log(GGML_LOG_LEVEL_WARN,
                 "offering no device: the host is ggml %s, and this adapter knows only the ABI of "
                 "ggml 0.%d to 0.%d",
                 version, OLDEST_GGML_MINOR, NEWEST_GGML_MINOR);
        return false;
    }

    const char *missing = NULL;
#define FIND_HOST_FUNCTION(name)      \
    host.name = find_function(#name); \
    missing = host.name ? missing : #name;
    HOST_FUNCTIONS(FIND_HOST_FUNCTION)
    if (missing)
        host_log(GGML_LOG_LEVEL_WARN, "offering no device: the host does not export %s", missing);
    return !missing;
}
