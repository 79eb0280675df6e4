#include "base/os/environment.h"

#include "base/error.h"
#include "base/os/threads.h"
#include "base/os/windows/wide.h"
#include "base/typed_text.h"

#include <stdlib.h>
#include <string.h>

/* Nothing is like set-uid: an elevated program has its user's consent. */
bool process_is_privileged(void)
{
    return false;
}

/* Callers do not free a value, so each distinct one is kept for good. Takes over `text`. */
static const char *keep(char *text)
{
    static struct mutex lock;
    static struct value {
        struct value *next;
        char *text;
    } * values;
    LOCK_SCOPE(&lock);
    struct value *value = values;
    while (value && strcmp(value->text, text) != 0)
        value = value->next;
    if (!value && (value = malloc(sizeof *value))) {
        *value = (struct value){values, text};
        values = value;
    } else {
        free(text);
    }
    return value ? value->text : NULL;
}

/* Not getenv: the host may have another C library, and each has its own copy of the variables. */
const char *environment_get(const char *variable)
{
    wchar_t name[PATH_BYTES];
    const DWORD room = widen(variable, name) ? GetEnvironmentVariableW(name, NULL, 0) : 0;
    wchar_t *wide = room ? calloc(room, sizeof *wide) : NULL;
    char *text =
        wide && GetEnvironmentVariableW(name, wide, room) < room ? narrow_copy(wide) : NULL;
    free(wide);
    return text ? keep(text) : NULL;
}

bool environment_set(const char *variable, const char *value)
{
    wchar_t name[PATH_BYTES], *wide = wide_copy(value);
    const bool is_set = wide && widen(variable, name) && SetEnvironmentVariableW(name, wide);
    if (!is_set)
        last_error_to_errno();
    free(wide);
    return is_set;
}

void environment_unset(const char *variable)
{
    wchar_t name[PATH_BYTES];
    if (widen(variable, name))
        SetEnvironmentVariableW(name, NULL);
}

static clatch_status join(const char *head, struct typed_text tail, char **path)
{
    if (asprintf(path, "%s%.*s", head, (int)tail.length, tail.start) >= 0)
        return CLATCH_OK;
    *path = NULL;
    return FAIL_NO_HOST_MEMORY();
}

clatch_status environment_path(const char *option, const char *variable, char **path)
{
    *path = NULL;
    const struct typed_text text = typed_option(option, variable);
    if (!text.length)
        return CLATCH_OK;
    const bool is_at_home =
        text.start[0] == '~' && (text.length == 1 || strchr("/\\", text.start[1]));
    const char *home = is_at_home ? environment_get("USERPROFILE") : NULL;
    return home ? join(home, (struct typed_text){text.start + 1, text.length - 1}, path)
                : join("", text, path);
}

clatch_status environment_cache_dir(const char *option, char **folder)
{
    *folder = NULL;
    char *given;
    TRY(environment_path(option, "CLATCH_CACHE_DIR", &given));
    if (!given) {
        const char *local = environment_get("LOCALAPPDATA");
        return local && path_is_absolute(local) ? join(local, typed_trim("\\clatch"), folder)
                                                : CLATCH_OK;
    }
    wchar_t absolute[PATH_BYTES];
    const bool is_path = wide_path(given, absolute);
    free(given);
    if (is_path)
        REQUIRE_MEMORY(*folder = narrow_copy(absolute));
    return CLATCH_OK;
}
