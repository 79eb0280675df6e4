/* The result of a search, as text. */
#pragma once

#include <clatch/loader.h>

/* Each followed by a semicolon. */
const char *platform_names(const clatch_loader *loader);

/* A line for each step. */
const char *search_report(const clatch_loader *loader);
