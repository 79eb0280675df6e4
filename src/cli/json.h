/* Writes indented JSON to standard output. `key` is NULL for the root and inside arrays. */
#ifndef CLATCH_CLI_JSON_H
#define CLATCH_CLI_JSON_H

#include <stdbool.h>
#include <stdint.h>

struct json {
    int depth;
    bool has_items;
};

void json_begin_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_begin_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* NULL gives null, and each byte that is not UTF-8 gives U+FFFD. */
void json_string(struct json *json, const char *key, const char *value);
/* A value that is not finite gives null. */
void json_number(struct json *json, const char *key, double value);
void json_integer(struct json *json, const char *key, uint64_t value);
void json_bool(struct json *json, const char *key, bool value);

#endif
