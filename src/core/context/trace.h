/* A timeline in the Trace Event format, which Perfetto opens. */
#pragma once

#include <clatch/plugin.h>

struct trace;

/* A process empties a file once. All its contexts that name the file then add to it, so it stays
 * open until the process ends. It is valid JSON after every span. */
clatch_status trace_open(const char *path, struct trace **trace);

/* A clatch_trace_fn whose user data is a trace. Each queue gets a track. */
void trace_span(void *user_data, const char *device, const clatch_queue *queue, const char *name,
                int64_t start, int64_t end);
