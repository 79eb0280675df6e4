/* Files that are installed with the library: the plugin and the probe. */
#ifndef CLATCH_BASE_COMPANION_H
#define CLATCH_BASE_COMPANION_H

#include <clatch/status.h>

#include <limits.h>

/* On failure, `path` holds just the name. */
clatch_status companion_find(const char *name, char path[PATH_MAX]);

#endif
