/* A part is one member's slice of a job, on tensors of that member's device. */
#pragma once

#include "core/group/split.h"

/* Computes the job's output and waits for that. The group is locked, and the job's tensors are at
 * rest on its home device. `speeds` may be NULL. It keeps the most positions per second that each
 * member has reached, copies included. */
clatch_status run_in_parts(clatch_group *group, const struct job *job, const struct split *split,
                           double *speeds);

/* Times the members on the job, if its kind of work is due for that, and leaves its tensors as they
 * were. The conditions are those of run_in_parts. */
clatch_status measure_if_due(clatch_group *group, const struct job *job);
