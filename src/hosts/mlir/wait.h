/* A program may read its results after a wait. If there has been a failure, they are poisoned. */
#ifndef CLATCH_MLIR_WAIT_H
#define CLATCH_MLIR_WAIT_H

#include "engine.h"

void wait_for_stream(clatch_mlir_stream *stream);
void wait_for_event(clatch_event *event);

/* Reports a failure of the stream's work, which would otherwise be lost with it. */
void wait_and_close(clatch_mlir_stream *stream);

#endif
