#include "base/os/windows/iso_c.h"

#include <stdlib.h>
#include <string.h>

char *strndup(const char *text, size_t most_bytes)
{
    const size_t length = strnlen(text, most_bytes);
    char *copy = calloc(1, length + 1);
    return copy ? memcpy(copy, text, length) : NULL;
}
