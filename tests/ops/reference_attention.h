/* The reference for attention, with all of its operands. */
#pragma once

#include "ops/reference.h"

/* Each may be NULL. */
struct attention_extras {
    const struct test_tensor *sinks, *slopes, *key_rows;
};

void reference_attention_with(struct test_tensor *out, const struct test_tensor *q,
                              const struct test_tensor *k, const struct test_tensor *v,
                              const struct test_tensor *mask, const struct attention_extras *extras,
                              const clatch_attention_options *options);
