/* The parameters of the kernels that combine rows and list places. Both the plugin and the kernels
 * compile this file. */
#ifndef CLATCH_KERNEL_SELECTION_PARAMS_H
#define CLATCH_KERNEL_SELECTION_PARAMS_H

/* Numbers of clatch_op. */
#define OP_ADD 1
#define OP_MULTIPLY 3
#define OP_MAXIMUM 14

typedef struct {
    int64_t items, rows, columns, updates;
} combine_params;

typedef struct {
    int64_t items, length;
} nonzero_params;

typedef struct {
    /* A launch takes the sorted boxes from `first` up to `end`. */
    int64_t first, end, room;
    float most_overlap, score_bound;
    int32_t has_score_bound, has_centres;
} suppress_params;

#endif
