/* Brings a task to the fewest axes, so that backends meet few layouts and long loops. */
#ifndef CLATCH_CORE_NORMALISE_H
#define CLATCH_CORE_NORMALISE_H

#include <clatch/task.h>

void task_normalise(clatch_task *task);

#endif
