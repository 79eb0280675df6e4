/* A context's log: a callback and the level up to which it listens. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

struct logger {
    /* NULL if nobody listens. */
    clatch_log_fn sink, progress;
    void *user_data;
    clatch_log_level level;
};

static inline bool log_wants(const struct logger *logger, clatch_log_level level)
{
    return logger->sink && level <= logger->level;
}

PRINTF_LIKE(3)
void log_line(const struct logger *logger, clatch_log_level level, const char *format, ...);

/* Three clatch_log_fn. The user data of the first two is a logger. */
void log_forward(void *logger, clatch_log_level level, const char *message);
void log_progress(void *logger, clatch_log_level level, const char *message);
void log_to_standard_error(void *unused, clatch_log_level level, const char *message);

/* NULL past the last level. */
const char *log_level_name(int level);
