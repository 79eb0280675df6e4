#include "core/context/log.h"

#include "base/numbers.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void log_line(const struct logger *logger, clatch_log_level level, const char *format, ...)
{
    if (!log_wants(logger, level))
        return;
    char line[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    /* A quoted compiler log has line breaks. */
    for (char *at = strchr(line, '\n'); at; at = strchr(at, '\n'))
        *at = ' ';
    logger->sink(logger->user_data, level, line);
}

void log_forward(void *logger, clatch_log_level level, const char *message)
{
    log_line(logger, level, "%s", message);
}

void log_progress(void *logger, clatch_log_level level, const char *message)
{
    const struct logger *own = logger;
    if (own->progress)
        own->progress(own->user_data, level, message);
    else
        log_forward(logger, level, message);
}

void log_to_standard_error(void *unused, clatch_log_level level, const char *message)
{
    (void)unused;
    fprintf(stderr, "clatch: %s: %s\n", log_level_name(level), message);
}

const char *log_level_name(int level)
{
    static const char *const names[] = {"error", "warning", "info", "debug"};
    return (size_t)level < COUNT_OF(names) ? names[level] : NULL;
}
