#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    MESSAGE_BYTES = 2048
};

static _Thread_local char message[MESSAGE_BYTES];
static _Thread_local unsigned count;

void error_set(const char *format, ...)
{
    char text[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
    count++;
}

unsigned error_count(void)
{
    return count;
}

const char *error_message(void)
{
    return message;
}
