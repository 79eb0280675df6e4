/* How much a task has to do, counted in multiply-adds. */
#pragma once

#include <clatch/task.h>

enum {
    /* What one weight costs in one step of a cell, which must fetch it each time. */
    CELL_WEIGHT_WORK = 16
};

/* A rough figure that errs on the high side, and includes moving the operands. */
double task_work(const clatch_task *task);
