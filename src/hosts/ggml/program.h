/* A ggml graph, recorded for replay. That is one Clatch graph, unless some nodes need the host's
 * help: those run anew each time, with a Clatch graph for each run of nodes between them. */
#pragma once

#include "detour.h"

struct engine;

/* Launches a graph of at least one node, which it records first if it is new. Failures are logged.
 * The engine is locked, but is let go during a detour. */
clatch_status program_run(ggml_backend_t backend, const struct ggml_cgraph *cgraph,
                          struct early_copies *copies);

/* Drops the programs that would keep the buffer's memory alive. */
void programs_forget_buffer(struct engine *engine, ggml_backend_buffer_t buffer);

void program_release(void *held);
