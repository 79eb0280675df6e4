/* The result of a search, as text. */
#ifndef CLATCH_TESTS_LOADER_OUTCOME_H
#define CLATCH_TESTS_LOADER_OUTCOME_H

#include <clatch/loader.h>

/* Each followed by a semicolon. */
const char *platform_names(const clatch_loader *loader);

/* A line for each step. */
const char *search_report(const clatch_loader *loader);

#endif
