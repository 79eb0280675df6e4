#pragma once

#include <stdint.h>

/* Of the host's monotonic clock. */
int64_t clock_nanoseconds(void);

void sleep_nanoseconds(int64_t time);
