/* Tells a driver's code from the host's: libraries are listed in the order in which they came. */
#ifndef CLATCH_BASE_LIBRARIES_H
#define CLATCH_BASE_LIBRARIES_H

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

size_t loaded_library_count(void);

/* Whether a signal's handler lies in a library that came after the first `count`. */
bool is_handled_by_later_library(const struct sigaction *action, size_t count);

#endif
