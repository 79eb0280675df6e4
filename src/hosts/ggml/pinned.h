/* ggml's host buffers: pinned memory, to and from which a device transfers without the host. */
#pragma once

#include "tables.h"

struct engine;

/* For a buffer type whose device has the engine as its context. */
extern const struct buffer_type_calls pinned_type_calls;

/* Whether the bytes lie in one of the engine's host buffers. The engine is not locked. */
bool pinned_holds(struct engine *engine, const void *data, size_t size);
