/* Text as people type it. Letter case is that of ASCII, whatever the host's locale. */
#pragma once

#include <clatch/status.h>

#include <stdbool.h>
#include <string.h>

struct typed_text {
    const char *start;
    size_t length;
};

/* Without the spaces around it. NULL gives the empty text. */
struct typed_text typed_trim(const char *text);

/* The option, or if that is blank the environment variable, trimmed. */
struct typed_text typed_option(const char *option, const char *variable);

/* Leaves `*on` as it is if the variable is blank. */
clatch_status typed_switch(const char *variable, bool *on);

/* Ends the first word of `*rest` in place. `*rest` is then what follows, or NULL after the last. */
char *cut_word(char **rest, char separator);

/* In a list of strings that lie end to end. */
static inline const char *next_string(const char *string)
{
    return string + strlen(string) + 1;
}

/* The bytes of the UTF-8 byte order mark that some editors put first in a file, or 0. */
size_t byte_order_mark_length(const char *text);

bool typed_equals(struct typed_text text, const char *word);
bool same_word(const char *text, const char *word);
bool typed_is_part_of(struct typed_text text, const char *whole);

void lower_case(char *text);
