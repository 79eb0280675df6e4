/* Running one task on the CPU when its own device cannot. */
#pragma once

#include "core/stream/stream.h"

/* Whether a backend turned work down without touching it. */
static inline bool backend_declined(clatch_status status)
{
    return status == CLATCH_ERROR_UNSUPPORTED || status == CLATCH_ERROR_BUILD;
}

/* The stream is locked, and the thread's message says why the device declined with `cause`. */
clatch_status fall_back_to_cpu(clatch_stream *stream, const clatch_task *task, clatch_status cause);
