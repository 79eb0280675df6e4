/* Comes before every file that is compiled for Windows, and fills the gaps in its C library. */
#pragma once

/* For asprintf. */
#define _GNU_SOURCE 1 /* NOLINT(bugprone-reserved-identifier) */

#include <stddef.h>

/* MinGW-w64 formats as ISO C says, and GCC would check for Microsoft's older ways. */
#ifndef __clang__
#define __printf__ __gnu_printf__
#endif

char *strndup(const char *text, size_t most_bytes);
