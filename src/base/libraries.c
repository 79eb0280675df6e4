#include "base/libraries.h"

#include <link.h>
#include <stdint.h>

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

size_t loaded_library_count(void)
{
    struct walk walk = {0};
    dl_iterate_phdr(stop_at_holder, &walk);
    return walk.passed;
}

bool is_handled_by_later_library(const struct sigaction *action, size_t count)
{
    struct walk walk = {.address = (uintptr_t)action->sa_handler};
    return dl_iterate_phdr(stop_at_holder, &walk) && walk.passed >= count;
}
