/* What passes between the loader and its helper program, which is run as
 *
 *     clatch-probe MILLISECONDS LIBRARY...
 *
 * It writes strings to its standard output, each ended by a NUL, and then an empty one. The first
 * says how many of the libraries did no harm, in decimal. If those are all, the rest are the files
 * that the outcome depends on. If not, the second says what the next library did. */
#ifndef CLATCH_LOADER_PROBE_REPORT_H
#define CLATCH_LOADER_PROBE_REPORT_H

#include <string.h>

#define PROBE_NAME "clatch-probe"

enum {
    MAX_REPORT_BYTES = 1 << 17
};

static inline const char *next_string(const char *string)
{
    return string + strlen(string) + 1;
}

#endif
