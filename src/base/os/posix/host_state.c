#include "base/os/host_state.h"

#include "base/os/threads.h"

#include <fenv.h>
#include <link.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* Tells a driver's code from the host's: libraries are listed in the order in which they came. */
struct walk {
    uintptr_t address;
    size_t passed;
};

static int stop_at_holder(struct dl_phdr_info *library, size_t size, void *argument)
{
    (void)size;
    struct walk *walk = argument;
    for (int i = 0; walk->address && i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD &&
            walk->address - library->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    walk->passed++;
    return false;
}

static size_t loaded_library_count(void)
{
    struct walk walk = {0};
    dl_iterate_phdr(stop_at_holder, &walk);
    return walk.passed;
}

/* Whether a signal's handler lies in a library that came after the first `count`. */
static bool is_handled_by_later_library(const struct sigaction *action, size_t count)
{
    struct walk walk = {.address = (uintptr_t)action->sa_handler};
    return dl_iterate_phdr(stop_at_holder, &walk) && walk.passed >= count;
}

struct host_state {
    struct sigaction actions[NSIG];
    sigset_t mask;
    fenv_t arithmetic;
    size_t library_count;
    char locale[];
};

struct host_state *host_state_save(void)
{
    const char *locale = setlocale(LC_ALL, NULL);
    const size_t locale_bytes = strlen(locale) + 1;
    struct host_state *state = calloc(1, sizeof *state + locale_bytes);
    if (!state)
        return NULL;
    memcpy(state->locale, locale, locale_bytes);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &state->actions[number]);
    pthread_sigmask(SIG_SETMASK, NULL, &state->mask);
    fegetenv(&state->arithmetic);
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
    if (strcmp(state->locale, setlocale(LC_ALL, NULL)) != 0)
        setlocale(LC_ALL, state->locale);
    free(state);
}

static struct mutex lock;
static struct sigaction of_host, of_driver;
static bool is_set_aside, is_needed;

static struct sigaction current_action(void)
{
    struct sigaction action = {0};
    sigaction(SIGFPE, NULL, &action);
    return action;
}

struct before_drivers division_handler_note(void)
{
    struct before_drivers before = {.library_count = loaded_library_count()};
    const struct sigaction action = current_action();
    _Static_assert(sizeof action <= sizeof before.handler, "a handler has too little room");
    memcpy(before.handler, &action, sizeof action);
    return before;
}

void division_handler_set_aside(const struct before_drivers *before)
{
    const struct sigaction action = current_action();
    struct sigaction noted;
    memcpy(&noted, before->handler, sizeof noted);
    if (action.sa_handler == noted.sa_handler ||
        !is_handled_by_later_library(&action, before->library_count))
        return;
    LOCK_SCOPE(&lock);
    if (!is_needed) {
        of_host = noted;
        of_driver = action;
        is_set_aside = sigaction(SIGFPE, &of_host, NULL) == 0;
    }
}

void division_handler_resume(void)
{
    LOCK_SCOPE(&lock);
    if (is_set_aside && current_action().sa_handler == of_host.sa_handler)
        sigaction(SIGFPE, &of_driver, NULL);
    is_set_aside = false;
    is_needed = true;
}
