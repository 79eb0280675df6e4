/* A program that works for this process. Deadlines are on clock_nanoseconds. */
#pragma once

#include <clatch/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All zeros while none runs. */
struct helper {
    /* The group has it and all that it starts. */
    intptr_t process, channel, group;
};

/* `arguments` begins with the program's path. Its standard output is what this process receives.
 * Its standard input is what this one sends if it `listens`, and otherwise empty. */
clatch_status helper_start(struct helper *helper, const char *const *arguments, bool listens);

/* Both kill a helper that misses the deadline. At least one byte is received. */
clatch_status helper_send(const struct helper *helper, const void *bytes, size_t size,
                          int64_t deadline);
clatch_status helper_receive(const struct helper *helper, char *bytes, size_t room, size_t *size,
                             int64_t deadline);

/* Ends its input and waits for it, if one runs. */
void helper_end(struct helper *helper);

/* For a helper itself, which first closes the files that the host left open to it. */
void close_inherited_files(void);
