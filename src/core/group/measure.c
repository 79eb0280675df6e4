/* Finding the shares at which a group's members finish together. */
#include "core/group/part.h"

enum {
    /* The first pays for compiling. Each member's best counts. */
    ROUNDS = 3,
    /* A small job mostly measures the cost of a launch, which says little about a larger one. */
    GROWTH_THAT_IS_MEASURED_AGAIN = 8,
};

/* The members get equal slices and run at once, since they may compete for memory or for cores. */
static clatch_status measure(clatch_group *group, const struct job *job, clatch_tensor *scratch)
{
    struct job trial = *job;
    trial.operands[JOB_OUT] = *scratch;
    double equal[CLATCH_MAX_GROUP_MEMBERS], speeds[CLATCH_MAX_GROUP_MEMBERS] = {0};
    shares_from_weights(equal, NULL, group->member_count);
    struct split split;
    split_job(group, &trial, equal, &split);
    for (size_t member = 0; member < group->member_count; member++)
        if (!split.slices[member].count)
            return CLATCH_OK;
    if (job_reads_output(&trial)) {
        TRY(clatch_copy(group->home, scratch, &job->operands[JOB_OUT]));
    } else {
        /* Pooled memory may still be in use by the work of its last owner. */
        TRY(stream_claim(group->home, scratch->storage));
    }
    TRY(clatch_stream_synchronize(group->home));
    for (int round = 0; round < ROUNDS; round++)
        TRY(run_in_parts(group, &trial, &split, speeds));
    struct division *division = &group->divisions[job->kind];
    shares_from_weights(division->shares, speeds, group->member_count);
    division->measured_size = job_size(job);
    group->measurements++;
    return CLATCH_OK;
}

clatch_status measure_if_due(clatch_group *group, const struct job *job)
{
    const struct division *division = &group->divisions[job->kind];
    if (division->is_fixed || group->member_count == 1 ||
        job_size(job) <= division->measured_size * GROWTH_THAT_IS_MEASURED_AGAIN)
        return CLATCH_OK;
    const clatch_tensor *out = &job->operands[JOB_OUT];
    clatch_tensor *scratch = NULL;
    clatch_status status =
        clatch_tensor_create_in(group->home->device, clatch_tensor_memory_kind(out),
                                out->view.dtype, out->view.rank, out->view.shape, &scratch);
    if (status == CLATCH_OK)
        status = measure(group, job, scratch);
    clatch_tensor_release(scratch);
    return prefix_failure("measuring the members", status);
}
