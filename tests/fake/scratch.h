/* A private folder in the build tree for each test. Strings last until the folder is removed. */
#pragma once

#include "base/error.h"

#include <check.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>

#define ck_assert_contains(text, part) assert_contains(text, part, __LINE__)
void assert_contains(const char *text, const char *part, int line);

/* The two halves of a checked fixture. */
void scratch_create(void);
void scratch_remove(void);

PRINTF_LIKE(1) const char *scratch_format(const char *format, ...);
const char *scratch_path(const char *name);

/* The contents are followed by a NUL. `size` may be NULL. */
char *scratch_read(const char *path, size_t *size);
void scratch_write(const char *path, const void *data, size_t size);

/* The paths that match a shell pattern inside the folder. Returns their number. */
size_t scratch_find(const char *pattern, const char **paths, size_t room);

/* Runs work(0) to work(count - 1) in as many processes at once. Each must return true. */
void run_in_processes(int count, bool (*work)(int index));
