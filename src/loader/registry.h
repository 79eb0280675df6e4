/* The drivers that are registered with the system's ICD loader. That loader drops a driver that
 * fails without saying why, and may be missing itself, so they are opened directly as well. */
#ifndef CLATCH_LOADER_REGISTRY_H
#define CLATCH_LOADER_REGISTRY_H

#include "loader/findings.h"

/* The value of OCL_ICD_VENDORS, or NULL. With it, the user has chosen the drivers. */
const char *registry_selection(void);

/* The folder of .icd files, unless there is a selection. */
const char *registry_folder(void);

/* Adds the drivers to the loader's candidates. */
void registry_list(clatch_loader *loader);

#endif
