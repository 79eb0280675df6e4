/* As they load, CPU drivers take SIGFPE for the whole process, to survive kernels that divide by
 * zero. That hides the host's own faults, so they get it only once such a device is used. */
#ifndef CLATCH_CORE_DIVISION_HANDLER_H
#define CLATCH_CORE_DIVISION_HANDLER_H

#include <clatch/device.h>

#include <signal.h>

struct before_drivers {
    struct sigaction action;
    size_t library_count;
};

struct before_drivers division_handler_note(void);

/* Gives the host its handler back, if a driver that came since the note has taken it. */
void division_handler_set_aside(const struct before_drivers *before);

/* Gives the driver its handler, if the device may need it and the host has set no other since. */
void division_handler_resume(const clatch_device *device);

#endif
