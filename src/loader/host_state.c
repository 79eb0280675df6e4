#include "loader/host_state.h"

#include <link.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

struct listing {
    clatch_loader *loader;
    struct pointer_list *libraries;
};

static int note_library(struct dl_phdr_info *library, size_t size, void *argument)
{
    (void)size;
    const struct listing *listing = argument;
    findings_append(listing->loader, listing->libraries, (void *)library->dlpi_phdr);
    return 0;
}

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
    dl_iterate_phdr(note_library, &(struct listing){loader, &state->libraries});
    return state;
}

struct suspicion {
    const struct pointer_list *old_libraries;
    uintptr_t handler;
};

static int is_new_and_holds_handler(struct dl_phdr_info *library, size_t size, void *argument)
{
    (void)size;
    const struct suspicion *suspicion = argument;
    for (size_t i = 0; i < suspicion->old_libraries->count; i++)
        if (suspicion->old_libraries->items[i] == library->dlpi_phdr)
            return false;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            suspicion->handler - library->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

/* Only a handler in a library that has just come is a driver's: another thread of the host may
 * have set its own meanwhile. CPU drivers keep SIGFPE, to survive kernels that divide by zero. */
static void restore_handlers(const struct host_state *state)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (number != SIGFPE && sigaction(number, NULL, &action) == 0 &&
            action.sa_handler != state->actions[number].sa_handler &&
            dl_iterate_phdr(is_new_and_holds_handler,
                            &(struct suspicion){&state->libraries, (uintptr_t)action.sa_handler}))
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
    free(state->libraries.items);
    free(state);
}
