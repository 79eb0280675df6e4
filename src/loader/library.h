/* Opens one shared library and examines its platforms. */
#ifndef CLATCH_LOADER_LIBRARY_H
#define CLATCH_LOADER_LIBRARY_H

#include "loader/candidates.h"

/* Whether the host exports an LLVM of its own. A driver's LLVM would bind to parts of it and crash,
 * so drivers are then opened to prefer their own symbols. */
bool library_must_be_kept_apart(void);

/* Notes the outcome, or the objection to it. */
void library_examine(clatch_loader *loader, const struct candidate *candidate);

#endif
