/* Undoes what drivers do to the host's process as they load. */
#ifndef CLATCH_LOADER_HOST_STATE_H
#define CLATCH_LOADER_HOST_STATE_H

#include "loader/findings.h"

#include <fenv.h>
#include <signal.h>

struct host_state {
    struct sigaction actions[NSIG];
    sigset_t mask;
    fenv_t arithmetic;
    const char *locale;
    size_t library_count;
};

/* NULL for lack of memory. */
struct host_state *host_state_save(clatch_loader *loader);
void host_state_restore(struct host_state *state);

#endif
