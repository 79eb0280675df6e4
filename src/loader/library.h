/* Opens one shared library and examines its platforms. */
#ifndef CLATCH_LOADER_LIBRARY_H
#define CLATCH_LOADER_LIBRARY_H

#include "loader/candidates.h"

/* Notes the outcome, or the objection to it. */
void library_examine(clatch_loader *loader, const struct candidate *candidate);

#endif
