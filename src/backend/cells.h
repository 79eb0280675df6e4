/* What the core and the backends know of each recurrent cell. */
#pragma once

#include <clatch/recurrence.h>

/* In multiples of the hidden size. */
struct cell_shape {
    int gates, states, terms;
};

static inline struct cell_shape shape_of_cell(clatch_cell cell)
{
    if (cell == CLATCH_CELL_PLAIN)
        return (struct cell_shape){1, 1, 0};
    return cell < CLATCH_CELL_LSTM ? (struct cell_shape){3, 1, 1} : (struct cell_shape){4, 2, 3};
}
