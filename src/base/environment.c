#include "base/environment.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/typed_text.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

clatch_status environment_switch(const char *variable, bool *on)
{
    static const struct {
        const char *word;
        bool value;
    } words[] = {{"0", false}, {"false", false}, {"no", false}, {"off", false},
                 {"1", true},  {"true", true},   {"yes", true}, {"on", true}};
    const struct typed_text text = typed_option(NULL, variable);
    if (!text.length)
        return CLATCH_OK;
    for (size_t at = 0; at < COUNT_OF(words); at++) {
        if (typed_equals(text, words[at].word)) {
            *on = words[at].value;
            return CLATCH_OK;
        }
    }
    return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "%s is \"%.*s\"; use 1 or 0", variable,
                (int)text.length, text.start);
}

/* The XDG specification has relative paths ignored. */
static const char *absolute_path_in(const char *variable)
{
    const char *path = secure_getenv(variable);
    return path && path[0] == '/' ? path : NULL;
}

static clatch_status join(const char *parent, struct typed_text name, char **path)
{
    if (!parent ||
        asprintf(path, "%s%s%.*s", parent, *parent ? "/" : "", (int)name.length, name.start) >= 0)
        return CLATCH_OK;
    *path = NULL;
    return FAIL_NO_HOST_MEMORY();
}

clatch_status environment_cache_dir(const char *option, char **folder)
{
    *folder = NULL;
    char working_folder[PATH_MAX];
    const struct typed_text given = typed_option(option, "CLATCH_CACHE_DIR");
    if (given.length)
        return join(given.start[0] == '/' ? "" : getcwd(working_folder, PATH_MAX), given, folder);
    const char *cache = absolute_path_in("XDG_CACHE_HOME");
    return cache ? join(cache, typed_trim("clatch"), folder)
                 : join(absolute_path_in("HOME"), typed_trim(".cache/clatch"), folder);
}
