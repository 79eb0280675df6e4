/* Brings a task to the fewest axes, so that backends meet few layouts and long loops. */
#pragma once

#include <clatch/task.h>

void task_normalise(clatch_task *task);
