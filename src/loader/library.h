/* Opens one shared library and examines its platforms. */
#ifndef CLATCH_LOADER_LIBRARY_H
#define CLATCH_LOADER_LIBRARY_H

#include "loader/findings.h"

enum library_role {
    /* The user named it. It is an ICD loader or a driver. */
    LIBRARY_NAMED,
    LIBRARY_SYSTEM_LOADER,
    LIBRARY_REGISTERED_DRIVER,
    LIBRARY_UNREGISTERED_DRIVER,
};

/* Whether the host exports an LLVM of its own. A driver's LLVM would bind to parts of it and crash,
 * so drivers are then opened to prefer their own symbols. */
bool library_must_be_kept_apart(void);

/* Notes the outcome under `subject`, and returns whether this is an OpenCL library that loads. */
bool library_examine(clatch_loader *loader, enum library_role role, const char *name,
                     const char *subject);

#endif
