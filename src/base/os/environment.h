/* Settings that several libraries take from the environment. Set-uid programs have none. */
#pragma once

#include <clatch/status.h>

#include <stdbool.h>

/* Whether it runs with more rights than whoever started it and set its variables. */
bool process_is_privileged(void);

const char *environment_get(const char *variable);
bool environment_set(const char *variable, const char *value);
void environment_unset(const char *variable);

/* The option or else the variable, for the caller to free, or NULL if both are blank. As in a
 * shell, a leading "~" or "~user" stands for a home folder, and stays if there is none. */
clatch_status environment_path(const char *option, const char *variable, char **path);

/* The option, CLATCH_CACHE_DIR or the default, as an absolute path for the caller to free. It is
 * NULL if there is none. */
clatch_status environment_cache_dir(const char *option, char **folder);
