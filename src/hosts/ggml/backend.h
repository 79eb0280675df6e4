/* A ggml backend: the object through which the host runs graphs on a device. */
#ifndef CLATCH_GGML_BACKEND_H
#define CLATCH_GGML_BACKEND_H

#include "host.h"

/* For a device whose context is the engine. NULL when out of memory. */
ggml_backend_t backend_create(ggml_backend_dev_t device, const char *parameters);

#endif
