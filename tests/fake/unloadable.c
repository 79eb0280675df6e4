/* A driver that dlopen refuses, as Intel's is refused in a host with an older libstdc++. */
#include <clatch/loader.h>

void *symbol_of_a_newer_library(const char *name);
CLATCH_API void *(*volatile const lookup)(const char *) = symbol_of_a_newer_library;
