/* Undoes what drivers do to the host's process as they load. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Signal handlers and mask, the floating-point environment and the locale. NULL for lack of memory.
 */
struct host_state *host_state_save(void);
void host_state_restore(struct host_state *state);

/* CPU drivers take the handler of divisions by zero for the whole process, to survive such kernels.
 * That hides the host's own faults, so they get it only once such a device is used. */
struct before_drivers {
    uint64_t handler[20];
    size_t library_count;
};

struct before_drivers division_handler_note(void);

/* Gives the host its handler back, if a driver that came since the note has taken it. */
void division_handler_set_aside(const struct before_drivers *before);

/* Gives the driver its handler, if the host has set no other since. */
void division_handler_resume(void);
