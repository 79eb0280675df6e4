/* Deciding which slice of a job's output each member computes. */
#pragma once

#include "core/group/group.h"
#include "core/group/job.h"

/* Positions along the axis that is cut. */
struct span {
    int64_t start, count;
};

struct split {
    /* An axis of the output, or -1 if it has a single element. */
    int axis;
    /* Nonzero if several members write to the output's buffer: what their sub-buffers align to. */
    int64_t alignment;
    /* All slices run at once. A seam is the end of a member's share that would lie in the next
     * member's sub-buffer, since that starts early to be aligned. Seams run afterwards, in turn. */
    struct span slices[CLATCH_MAX_GROUP_MEMBERS], seams[CLATCH_MAX_GROUP_MEMBERS];
};

/* The job's output is not empty. */
void split_job(const clatch_group *group, const struct job *job, const double *shares,
               struct split *split);
