/* KV caches that grow in place. A GroupQueryAttention whose past is an input of the group, and
 * whose present an output, works on rooms instead: tensors [B, H, capacity, D] that hold both. Its
 * graph sees lengths only on the device, and the number of keys rounded up, so it serves many
 * tokens. */
#pragma once

#include "ends.h"

/* While a route loads: the first before its legs are cut, and the second after. */
OrtStatus *caches_find(struct route *route, const struct value_list *outputs);
OrtStatus *caches_measure_queries(struct route *route, struct leg *leg);

/* In each run: before a leg's plan is found, and after. */
OrtStatus *caches_describe(const struct run *run, const struct leg *leg);
OrtStatus *caches_bind(const struct run *run, const struct leg *leg);

/* After the last leg. It sets `*has_enqueued` if it leaves work on the stream. */
OrtStatus *caches_deliver(const struct run *run, bool *has_enqueued);
void caches_finish(const struct run *run);
