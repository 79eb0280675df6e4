/* The search for a driver, and the opening of the plugin once one is found. */
#pragma once

#include "core/context/context.h"

/* On success the context has either an open `opencl` backend or a `no_opencl_reason`. */
clatch_status discover_opencl(clatch_context *context);
void close_opencl(clatch_context *context);
