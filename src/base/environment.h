/* Settings that several libraries take from the environment. Set-uid programs have none. */
#ifndef CLATCH_BASE_ENVIRONMENT_H
#define CLATCH_BASE_ENVIRONMENT_H

#include <clatch/status.h>

#include <stdbool.h>

/* Leaves `*on` as it is if the variable is blank. */
clatch_status environment_switch(const char *variable, bool *on);

/* The option, CLATCH_CACHE_DIR or the default, as an absolute path for the caller to free. It is
 * NULL if there is none. */
clatch_status environment_cache_dir(const char *option, char **folder);

#endif
