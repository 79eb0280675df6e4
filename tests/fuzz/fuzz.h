/* What the libFuzzer targets share. Each aborts when its reader breaks a promise. */
#pragma once

#include <glob.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REQUIRE_THAT(condition) ((condition) ? (void)0 : abort())

/* Under the working folder. */
#define CACHE_DIR "cache"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Overwrites the one file that matches the pattern, from `offset` on. With `cuts`, it ends there.
 */
static inline void overwrite(const char *pattern, long offset, const void *data, size_t size,
                             int cuts)
{
    glob_t found;
    REQUIRE_THAT(glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == 1);
    FILE *file = fopen(found.gl_pathv[0], "r+");
    REQUIRE_THAT(file && fseek(file, offset, SEEK_SET) == 0 &&
                 fwrite(data, 1, size, file) == size && fflush(file) == 0 &&
                 (!cuts || ftruncate(fileno(file), ftell(file)) == 0));
    fclose(file);
    globfree(&found);
}
