/* A copy of everything in a ggml graph that its recording depends on. */
#ifndef CLATCH_GGML_FINGERPRINT_H
#define CLATCH_GGML_FINGERPRINT_H

#include "host.h"

struct fingerprint {
    struct tensor_print *tensors;
    size_t count;
    bool is_inspected;
};

/* Fails when out of memory. The graph has at least one node. */
bool fingerprint_take(struct fingerprint *fingerprint, const struct ggml_cgraph *cgraph);
void fingerprint_release(struct fingerprint *fingerprint);

bool fingerprint_equals(const struct fingerprint *a, const struct fingerprint *b);
bool fingerprint_uses(const struct fingerprint *fingerprint, ggml_backend_buffer_t buffer);

#endif
