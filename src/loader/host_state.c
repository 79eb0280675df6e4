#include "loader/host_state.h"

#include "base/libraries.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

struct host_state *host_state_save(clatch_loader *loader)
{
    struct host_state *state = calloc(1, sizeof *state);
    if (!state) {
        loader->out_of_memory = true;
        return NULL;
    }
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &state->actions[number]);
    pthread_sigmask(SIG_SETMASK, NULL, &state->mask);
    fegetenv(&state->arithmetic);
    state->locale = findings_keep(loader, strdup(setlocale(LC_ALL, NULL)));
    state->library_count = loaded_library_count();
    return state;
}

/* Only a handler in a library that has just come is a driver's: another thread of the host may
 * have set its own meanwhile. CPU drivers keep SIGFPE, to survive kernels that divide by zero. */
static void restore_handlers(const struct host_state *state)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (number != SIGFPE && sigaction(number, NULL, &action) == 0 &&
            action.sa_handler != state->actions[number].sa_handler &&
            is_handled_by_later_library(&action, state->library_count))
            sigaction(number, &state->actions[number], NULL);
    }
}

void host_state_restore(struct host_state *state)
{
    if (!state)
        return;
    restore_handlers(state);
    pthread_sigmask(SIG_SETMASK, &state->mask, NULL);
    fesetenv(&state->arithmetic);
    if (state->locale && strcmp(state->locale, setlocale(LC_ALL, NULL)) != 0)
        setlocale(LC_ALL, state->locale);
    free(state);
}
