#include "base/typed_text.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/os/environment.h"

static const char spaces[] = " \t\r\n\v\f";

static int lower(int letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

struct typed_text typed_trim(const char *text)
{
    const char *start = text ? text + strspn(text, spaces) : "";
    size_t length = strlen(start);
    while (length && strchr(spaces, start[length - 1]))
        length--;
    return (struct typed_text){start, length};
}

struct typed_text typed_option(const char *option, const char *variable)
{
    const struct typed_text text = typed_trim(option);
    return text.length ? text : typed_trim(environment_get(variable));
}

clatch_status typed_switch(const char *variable, bool *on)
{
    static const char *const off_and_on[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    const struct typed_text text = typed_option(NULL, variable);
    if (!text.length)
        return CLATCH_OK;
    for (size_t at = 0; at < COUNT_OF(off_and_on); at++) {
        if (typed_equals(text, off_and_on[at])) {
            *on = at % 2;
            return CLATCH_OK;
        }
    }
    return FAIL(CLATCH_ERROR_INVALID_ARGUMENT, "%s is \"%.*s\"; use 1 or 0", variable,
                (int)text.length, text.start);
}

char *cut_word(char **rest, char separator)
{
    char *word = *rest, *end = strchr(word, separator);
    *rest = end ? end + 1 : NULL;
    if (end)
        *end = '\0';
    return word;
}

size_t byte_order_mark_length(const char *text)
{
    static const char mark[] = "\xef\xbb\xbf";
    return strncmp(text, mark, sizeof mark - 1) == 0 ? sizeof mark - 1 : 0;
}

static bool begins(struct typed_text text, const char *whole)
{
    for (size_t at = 0; at < text.length; at++)
        if (lower(text.start[at]) != lower(whole[at]))
            return false;
    return true;
}

bool typed_equals(struct typed_text text, const char *word)
{
    return strlen(word) == text.length && begins(text, word);
}

bool same_word(const char *text, const char *word)
{
    return typed_equals((struct typed_text){text, strlen(text)}, word);
}

bool typed_is_part_of(struct typed_text text, const char *whole)
{
    for (; *whole; whole++)
        if (begins(text, whole))
            return true;
    return false;
}

void lower_case(char *text)
{
    for (; *text; text++)
        *text = (char)lower(*text);
}
