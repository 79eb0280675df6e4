/* What the core needs from the operating system. */
#pragma once

#include <clatch/status.h>

#include <stdbool.h>

/* A driver's threads and locks do not survive fork. This is true in every child made after
 * watch_for_fork, and nothing may call the driver there. */
extern bool opencl_lost_to_fork;
clatch_status watch_for_fork(void);

/* Takes back one watch, after a search that found no device. */
void end_watch_for_fork(void);
