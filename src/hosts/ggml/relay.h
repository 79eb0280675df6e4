/* Copies between two devices that the host does not wait for. They pass through pinned memory. */
#pragma once

#include "host.h"

struct engine;

/* On false, nothing was written. Neither engine is locked. */
bool relay_copy(const struct ggml_tensor *source, struct ggml_tensor *destination);

/* Waits for the copies from the engine, which is locked, and frees their memory. */
void relays_release(struct engine *engine);
