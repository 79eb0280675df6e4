/* One line of progress on standard error, if that is a terminal. */
#ifndef CLATCH_CLI_PROGRESS_H
#define CLATCH_CLI_PROGRESS_H

#include <stddef.h>

/* A `total` of 0 means that it is not known yet. */
void progress_show(size_t done, size_t total, const char *activity);
void progress_clear(void);

#endif
