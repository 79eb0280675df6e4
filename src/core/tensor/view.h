/* How a view follows from its base. A graph repeats these changes at other lengths. */
#pragma once

#include "core/tensor/tensor.h"

enum {
    SLICE_AXIS,
    SLICE_START,
    SLICE_COUNT,
    SLICE_STEP,
    SLICE_NUMBERS,
};

struct view_change {
    enum {
        /* These two do not follow from a base: a layout as given, and all of a temporary. */
        VIEW_ANY,
        VIEW_OF_ALL,
        VIEW_RESHAPE,
        VIEW_BROADCAST,
        VIEW_PERMUTE,
        VIEW_SLICE,
    } kind;
    /* A shape, the axes, or the numbers of a slice. No axis counts from the end. */
    int count;
    int64_t numbers[CLATCH_MAX_RANK];
};

clatch_status view_apply(const struct view_change *change, const clatch_operand *from,
                         clatch_operand *to);

/* Refuses a view that does not suit memory of that size, at that address if it has one. */
clatch_status view_check(const clatch_operand *view, const char *address, int64_t bytes);
