#include "cli/progress.h"

#include "base/os/process.h"
#include "cli/text.h"

#include <stdlib.h>

enum {
    BAR_WIDTH = 20,
    USUAL_COLUMNS = 80,
};

/* A line that wrapped could not be overwritten, so it stops short of the last column. */
static PRINTF_LIKE(1) void draw(const char *format, ...)
{
    const int columns = terminal_columns();
    if (columns < 0)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *line = text_printable(format, arguments);
    va_end(arguments);
    fprintf(stderr, "\r\033[K%.*s", (columns ? columns : USUAL_COLUMNS) - 1, line);
    free(line);
}

void progress_show(size_t done, size_t total, const char *activity)
{
    char bar[BAR_WIDTH + 1] = {0};
    for (size_t i = 0; i < BAR_WIDTH; i++)
        bar[i] = (i + 1) * total <= done * BAR_WIDTH ? '#' : '.';
    if (total > 0)
        draw("[%s] %zu/%zu %s", bar, done, total, activity);
    else
        draw("%s", activity);
}

void progress_clear(void)
{
    draw("%s", "");
}
