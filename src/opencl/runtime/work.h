/* How much a task has to do, counted in multiply-adds. */
#pragma once

#include <clatch/task.h>

/* A rough figure that errs on the high side, and includes moving the operands. */
double task_work(const clatch_task *task);
