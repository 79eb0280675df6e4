/* How this thread rounds, and whether it flushes subnormals or traps. */
#pragma once

#include <stdint.h>

struct arithmetic_mode {
    uint64_t opaque[4];
};

/* Sets ISO C's default, and returns what it replaces. */
struct arithmetic_mode arithmetic_reset(void);
void arithmetic_restore(const struct arithmetic_mode *mode);
