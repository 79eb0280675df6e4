/* Windows has no signals of the process, and a locale belongs to one C library of several. That
 * leaves the floating-point mode. */
#include "base/os/host_state.h"

#include "base/os/arithmetic.h"

#include <stdlib.h>

struct host_state {
    struct arithmetic_mode arithmetic;
};

struct host_state *host_state_save(void)
{
    struct host_state *state = malloc(sizeof *state);
    if (state)
        state->arithmetic = arithmetic_reset();
    return state;
}

void host_state_restore(struct host_state *state)
{
    if (state)
        arithmetic_restore(&state->arithmetic);
    free(state);
}

struct before_drivers division_handler_note(void)
{
    return (struct before_drivers){0};
}

void division_handler_set_aside(const struct before_drivers *before)
{
    (void)before;
}

void division_handler_resume(void)
{
}
