#include "loader/findings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void findings_append(clatch_loader *loader, struct pointer_list *list, void *item)
{
    void **items = realloc(list->items, (list->count + 1) * sizeof *items);
    if (!items) {
        loader->out_of_memory = true;
        return;
    }
    items[list->count++] = item;
    list->items = items;
}

void *findings_keep(clatch_loader *loader, void *allocation)
{
    const size_t count = loader->allocations.count;
    if (allocation)
        findings_append(loader, &loader->allocations, allocation);
    if (loader->allocations.count != count)
        return allocation;
    free(allocation);
    loader->out_of_memory = true;
    return NULL;
}

const char *findings_format(clatch_loader *loader, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    text = findings_keep(loader, length < 0 ? NULL : text);
    return text ? text : "";
}

void findings_note(clatch_loader *loader, enum verdict verdict, const char *subject,
                   const char *outcome)
{
    clatch_search_step *step = findings_keep(loader, malloc(sizeof *step));
    if (!step)
        return;
    *step = (clatch_search_step){
        .size = sizeof *step,
        .subject = findings_format(loader, "%s", subject),
        .outcome = findings_format(loader, "%s", outcome),
        .succeeded = verdict == VERDICT_FOUND,
    };
    findings_append(loader, &loader->steps, step);
    if (verdict != VERDICT_FAULT)
        return;
    loader->faults = loader->faults
                         ? findings_format(loader, "%s; %s: %s", loader->faults, subject, outcome)
                         : findings_format(loader, "%s: %s", subject, outcome);
}

bool findings_check(clatch_loader *loader, const char *subject, clatch_status status)
{
    if (status == CLATCH_ERROR_OUT_OF_MEMORY)
        loader->out_of_memory = true;
    else if (status != CLATCH_OK)
        findings_note(loader, VERDICT_FAULT, subject, error_message());
    return status == CLATCH_OK;
}

void clatch_loader_release(clatch_loader *loader)
{
    if (!loader)
        return;
    for (size_t i = 0; i < loader->allocations.count; i++)
        free(loader->allocations.items[i]);
    free(loader->allocations.items);
    free(loader->candidates.items);
    free(loader->seen_platforms.items);
    free(loader->steps.items);
    free(loader->platforms.items);
    free(loader);
}

size_t clatch_loader_platform_count(const clatch_loader *loader)
{
    return loader ? loader->platforms.count : 0;
}

const clatch_cl_platform *clatch_loader_platform(const clatch_loader *loader, size_t index)
{
    return index < clatch_loader_platform_count(loader) ? loader->platforms.items[index] : NULL;
}

size_t clatch_loader_search_step_count(const clatch_loader *loader)
{
    return loader ? loader->steps.count : 0;
}

const clatch_search_step *clatch_loader_search_step(const clatch_loader *loader, size_t index)
{
    return index < clatch_loader_search_step_count(loader) ? loader->steps.items[index] : NULL;
}

const char *clatch_loader_reason(const clatch_loader *loader)
{
    return loader ? loader->reason : NULL;
}

const char *clatch_loader_last_error(void)
{
    return error_message();
}
