/* Writes indented JSON to standard output. `key` is NULL for the root and inside arrays. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Writes to that file instead, for others to read, until it is given NULL. */
void json_share(FILE *file);

void json_object(const char *key);
void json_array(const char *key);
/* Ends the innermost object or array. */
void json_end(void);

/* NULL gives null, and each byte that is not UTF-8 gives U+FFFD. */
void json_string(const char *key, const char *value);
/* A string that may name paths, which a shared file leaves out. */
void json_message(const char *key, const char *value);
/* A value that is not finite gives null. */
void json_number(const char *key, double value);
void json_integer(const char *key, uint64_t value);
void json_bool(const char *key, bool value);
