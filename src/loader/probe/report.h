/* What passes between the loader and its helper program, which is run as
 *
 *     clatch-probe MILLISECONDS LIBRARY...
 *
 * It writes strings to its standard output, each ended by a NUL, and then an empty one. The first
 * says how many of the libraries did no harm, in decimal. If those are all, the rest are the files
 * that the outcome depends on. If not, the second says what the next library did. */
#pragma once

#define PROBE_NAME "clatch-probe"

enum {
    MAX_REPORT_BYTES = 1 << 17
};
