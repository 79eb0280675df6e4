/* The parameters of the recurrent cells. Both the plugin and the kernels compile this file. */
#ifndef CLATCH_KERNEL_CELLS_PARAMS_H
#define CLATCH_KERNEL_CELLS_PARAMS_H

/* Numbers of clatch_cell and clatch_op. */
#define CELL_PLAIN 0
#define CELL_GRU 1
#define CELL_LSTM 3
#define CELL_LSTM_COUPLED 4
#define OP_RELU 6
#define OP_SIGMOID 9

/* The rows of a sequence's scratch memory that come before a row of sums for each gate. */
#define STATE_ROWS 2

typedef struct {
    /* A launch takes the steps from `first` up to `end`. */
    int64_t length, first, end;
    int32_t size;
    float clip;
    int32_t activations[3], unused;
} cells_params;

#endif
