/* Decides whether a platform, and each of its devices, is usable. */
#ifndef CLATCH_LOADER_PLATFORM_H
#define CLATCH_LOADER_PLATFORM_H

#include "loader/findings.h"

struct platform_origin {
    /* Lasts as long as the loader. */
    const char *library;
    /* As for clatch_cl_api_load. */
    clatch_cl_resolver resolve;
    void *user_data;
    /* Leaves the platform out if one of the same name is listed: it is another copy of a driver. */
    bool only_if_new;
};

bool platform_was_seen(const clatch_loader *loader, cl_platform_id id);

/* Notes the verdict, and lists the platform if it is usable. */
void platform_examine(clatch_loader *loader, const struct platform_origin *origin,
                      cl_platform_id id);

#endif
