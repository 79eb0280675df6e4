#include "loader/outcome.h"

#include "fake/scratch.h"

const char *platform_names(const clatch_loader *loader)
{
    const char *names = "";
    for (size_t i = 0; i < clatch_loader_platform_count(loader); i++)
        names = scratch_format("%s%s;", names, clatch_loader_platform(loader, i)->name);
    return names;
}

const char *search_report(const clatch_loader *loader)
{
    const char *text = "";
    for (size_t i = 0; i < clatch_loader_search_step_count(loader); i++) {
        const clatch_search_step *step = clatch_loader_search_step(loader, i);
        text = scratch_format("%s%c %s: %s\n", text, step->succeeded ? '+' : '-', step->subject,
                              step->outcome);
    }
    return text;
}
