/* Generated code computes with device addresses, so memory is USM or SVM and never a buffer. */
#pragma once

#include "engine.h"
#include "regions.h"

/* Gives a stand-in if there is or has been a failure. */
void *memory_allocate(clatch_mlir_stream *stream, size_t bytes, size_t alignment,
                      bool is_host_shared);
void memory_free(clatch_mlir_stream *stream, void *address);

void memory_register(void *address, size_t bytes);
void memory_unregister(const void *address);

/* Says which kind of memory holds `bytes` at `address`, with CLATCH_MEMORY_HOST for any that is not
 * known to be the device's. Fails if they overrun an allocation, or the engine cannot use it. */
bool memory_classify(const struct engine *engine, const void *address, size_t bytes,
                     clatch_memory_kind *kind);

/* Waits if the host's own memory is read or written. What it cannot copy to, it poisons. */
void memory_copy(clatch_mlir_stream *stream, void *to, const void *from, size_t bytes);
void memory_fill(clatch_mlir_stream *stream, void *to, const void *pattern, size_t pattern_bytes,
                 size_t count);

/* A program may read its results after a wait. If there has been a failure, they are poisoned. */
void wait_for_stream(clatch_mlir_stream *stream);
void wait_for_event(clatch_event *event);
