/* The bytes that an operand touches, whatever its type and the order of its elements. */
#pragma once

#include <clatch/task.h>

#include <stdbool.h>

/* Runs of `run_bytes` at `start` plus every sum of multiples of the steps. Steps are positive. */
struct footprint {
    int64_t start, end;
    /* 0 if the operand is empty. */
    int64_t run_bytes;
    int rank;
    int64_t counts[CLATCH_MAX_RANK + 1], steps[CLATCH_MAX_RANK + 1];
};

void footprint_of_view(const clatch_operand *view, struct footprint *footprint);

/* Includes every row that a task's indices can send its output to. */
void footprint_of_operand(const clatch_task *task, int place, struct footprint *footprint);

/* For footprints in one storage. False only if that is certain. */
bool footprints_may_overlap(const struct footprint *a, const struct footprint *b);

/* For footprints in one storage. True only if that is certain. */
bool footprint_covers(const struct footprint *outer, const struct footprint *inner);

int64_t footprint_run_count(const struct footprint *footprint);
int64_t footprint_run_start(const struct footprint *footprint, int64_t run);
