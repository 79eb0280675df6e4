/* The other library in a DLPack exchange. It declares the format itself, as a host's dlpack.h
 * would. */
#pragma once

#include "core/fixture.h"

typedef struct DLManagedTensorVersioned {
    uint32_t version[2];
    void *context;
    void (*deleter)(struct DLManagedTensorVersioned *);
    uint64_t flags;
    struct {
        void *data;
        int32_t device[2];
        int32_t rank;
        struct element_type {
            uint8_t code, bits;
            uint16_t lanes;
        } type;
        const int64_t *shape, *strides;
        uint64_t byte_offset;
    } tensor;
} managed_tensor;

enum {
    FLAG_READ_ONLY = 1,
    FLAG_COPIED = 2,
};

/* Twelve floats that count up from 0. */
extern float lent_values[12];
/* How often the deleter of an offer has run. */
extern int returned_count;

/* A case whose tests start with both of those reset, and the device under test open. */
TCase *add_lender_case(Suite *suite, const char *name);

/* A view of `lent_values` from element `first`. It lasts until the test ends. */
managed_tensor *offer(int first, int rank, const int64_t *shape, const int64_t *strides);

/* The fixture releases the tensor, and the caller the export. */
clatch_tensor *imported(managed_tensor *source);
managed_tensor *exported(const clatch_tensor *tensor);
