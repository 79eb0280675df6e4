/* Copies between Clatch's tensors and the host's, which may be in any memory. */
#pragma once

#include "host.h"

enum {
    /* Marks Clatch's memory for the host. No PCI vendor has it. */
    MEMORY_VENDOR = 0xc1a7
};

enum direction {
    FROM_HOST,
    TO_HOST,
};

/* Both tensors have one type and shape. The copy is done when the stream's work is. */
OrtStatus *transfer(clatch_stream *stream, clatch_tensor *own, enum direction direction,
                    const struct host_tensor *other);

/* It is done on return. */
OrtStatus *transfer_to_cpu(void *elements, const struct host_tensor *from);

/* What the host calls for its own copies. They are done on return. */
extern OrtDataTransferImpl transfer_table;
