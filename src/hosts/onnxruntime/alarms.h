/* What can go wrong on the device. Each alarm reduces a tensor to one reading as part of the graph,
 * and the readings of a run are fetched together, so no op is waited for. */
#pragma once

#include "model.h"

struct recorder;

/* Those of one recording. They start zeroed. */
struct alarms {
    struct alarm *items;
    int64_t count;
    /* A u64 for each, on the device. */
    clatch_tensor *readings;
};

/* Makes it an error of the run if an i64 place, counted from the start, is outside the length. */
void watch_places(struct recorder *recorder, clatch_tensor *places, int64_t length);

/* The same error for a place that the CPU knows, or NULL. */
OrtStatus *judge_place(const struct node *node, int64_t place, int64_t length);

/* Notes it if an f16 tensor has an element that is not finite. */
void watch_halves(struct recorder *recorder, const clatch_tensor *halves);

/* Waits for the launch, if there are alarms. After an overflow, places are not judged. */
OrtStatus *alarms_check(const struct alarms *alarms, const clatch_graph *graph,
                        clatch_stream *stream, bool *has_overflowed);
