/* A part is one member's slice of a job, on tensors of that member's device. */
#ifndef CLATCH_CORE_GROUP_PART_H
#define CLATCH_CORE_GROUP_PART_H

#include "core/group/split.h"

/* Computes the job's output and waits for that. The group is locked, and the job's tensors are at
 * rest on its home device. `speeds` may be NULL. It gets the positions per second of each member,
 * copies included, or 0 for one that had no slice. */
clatch_status run_in_parts(clatch_group *group, const struct job *job, const struct split *split,
                           double *speeds);

#endif
