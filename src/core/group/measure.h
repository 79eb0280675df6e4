/* Finding the shares at which a group's members finish together. */
#ifndef CLATCH_CORE_GROUP_MEASURE_H
#define CLATCH_CORE_GROUP_MEASURE_H

#include "core/group/group.h"
#include "core/group/job.h"

/* Times the members on the job, if its kind of work is due for that, and leaves its tensors as they
 * were. The conditions are those of run_in_parts. */
clatch_status measure_if_due(clatch_group *group, const struct job *job);

#endif
