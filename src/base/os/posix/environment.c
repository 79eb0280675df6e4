#include "base/os/environment.h"

#include "base/error.h"
#include "base/typed_text.h"

#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

bool process_is_privileged(void)
{
    return getauxval(AT_SECURE);
}

const char *environment_get(const char *variable)
{
    return process_is_privileged() ? NULL : getenv(variable);
}

bool environment_set(const char *variable, const char *value)
{
    return setenv(variable, value, 1) == 0;
}

void environment_unset(const char *variable)
{
    unsetenv(variable);
}

/* The XDG specification has relative paths ignored. */
static const char *absolute_path_in(const char *variable)
{
    const char *path = environment_get(variable);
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

struct account {
    struct passwd entry;
    char text[4096];
};

/* The empty name is the user's own. */
static const char *home_of(struct typed_text user, struct account *account)
{
    if (!user.length && absolute_path_in("HOME"))
        return absolute_path_in("HOME");
    char name[LOGIN_NAME_MAX];
    snprintf(name, sizeof name, "%.*s", (int)user.length, user.start);
    struct passwd *found = NULL;
    if (user.length)
        getpwnam_r(name, &account->entry, account->text, sizeof account->text, &found);
    else
        getpwuid_r(geteuid(), &account->entry, account->text, sizeof account->text, &found);
    return found ? found->pw_dir : NULL;
}

clatch_status environment_path(const char *option, const char *variable, char **path)
{
    *path = NULL;
    const struct typed_text text = typed_option(option, variable);
    if (!text.length)
        return CLATCH_OK;
    const char *slash = memchr(text.start, '/', text.length);
    const size_t head = slash ? (size_t)(slash - text.start) : text.length;
    struct account account;
    const char *home = *text.start == '~'
                           ? home_of((struct typed_text){text.start + 1, head - 1}, &account)
                           : NULL;
    if (!home)
        return join("", text, path);
    const size_t skipped = head + (slash != NULL);
    return join(home, (struct typed_text){text.start + skipped, text.length - skipped}, path);
}

clatch_status environment_cache_dir(const char *option, char **folder)
{
    *folder = NULL;
    char working_folder[PATH_MAX];
    char *given;
    TRY(environment_path(option, "CLATCH_CACHE_DIR", &given));
    if (given) {
        const clatch_status status =
            join(*given == '/' ? "" : getcwd(working_folder, PATH_MAX), typed_trim(given), folder);
        free(given);
        return status;
    }
    const char *cache = absolute_path_in("XDG_CACHE_HOME");
    return cache ? join(cache, typed_trim("clatch"), folder)
                 : join(absolute_path_in("HOME"), typed_trim(".cache/clatch"), folder);
}
