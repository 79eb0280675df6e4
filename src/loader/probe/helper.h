/* Runs the helper program once. */
#ifndef CLATCH_LOADER_PROBE_HELPER_H
#define CLATCH_LOADER_PROBE_HELPER_H

#include <clatch/status.h>

#include <stdint.h>

/* `arguments` begins with the program's path. Fills `report`, of MAX_REPORT_BYTES, or fails if the
 * program has not given a whole one by the deadline, on clock_nanoseconds. */
clatch_status helper_run(const char *const *arguments, int64_t deadline, char *report);

#endif
