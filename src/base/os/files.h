/* Files by path. After a failure, errno says why. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define PATH_BYTES 4096

struct file_facts {
    /* Together they are the same for all paths to one file. */
    uint64_t volume, number;
    /* Differs once the file has been changed or replaced. */
    uint64_t stamp;
    bool is_folder;
};

/* The facts of a file that cannot be found are zeros. */
bool file_examine(const char *path, struct file_facts *facts);

/* For writing. Programs that the host starts do not inherit it. */
FILE *file_create(const char *path);

/* Writing past the process's limit on a file's size would kill the host. */
bool file_size_is_allowed(uint64_t bytes);

/* Whether a name matches a pattern with a shell's wildcards, in any letter case. */
bool name_matches(const char *name, const char *pattern);
