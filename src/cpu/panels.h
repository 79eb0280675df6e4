/* Cutting an elementwise task into panels: matrices that suit the memory order of all operands. */
#pragma once

#include "cpu/ops.h"

struct panels {
    const struct loops *loops;
    /* With its axes rearranged, so that panels lie along the last two. */
    clatch_task task;
    /* Whether the memory of some input runs down the columns. */
    bool crossed;
    int64_t rows, columns;
};

/* The job has an item for each panel, and `panels` as its context. */
struct job panels_lay_out(struct panels *panels, const struct cpu_call *call,
                          void (*run_item)(const void *, int64_t, void *));

/* One panel of each operand. */
void panels_get(const struct panels *panels, int64_t item, struct matrix *operands);
