/* Structs of options that begin with their size. */
#pragma once

#include <clatch/status.h>

#include <stddef.h>

/* Copies a caller's options, which may be NULL, older or newer, over the defaults in `options`. */
clatch_status options_read(void *options, size_t size, const void *given);
