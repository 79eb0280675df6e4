/* Logging what fusion made of a graph. */
#ifndef CLATCH_CORE_GRAPH_DESCRIBE_H
#define CLATCH_CORE_GRAPH_DESCRIBE_H

#include "core/context/log.h"

#include <clatch/task.h>

/* One line for each task, at the debug level. */
void log_tasks(const struct logger *logger, const clatch_task *tasks, size_t count);

#endif
