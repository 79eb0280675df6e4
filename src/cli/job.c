#include "cli/job.h"

#include "cli/text.h"

#include <stdlib.h>

static clatch_status upload(struct job *job, size_t index, const unsigned char *image)
{
    const struct operand *operand = &job->workload->operands[index];
    const struct placement placement = operand_placement(operand);
    TRY(clatch_tensor_create(clatch_stream_device(job->stream), CLATCH_U8, 1,
                             &placement.image_bytes, &job->images[index]));
    TRY(clatch_tensor_write(job->stream, job->images[index], image, (size_t)placement.image_bytes));
    return clatch_tensor_view(job->images[index], operand->dtype, operand_rank(operand),
                              operand->shape, placement.strides, placement.byte_offset,
                              &job->tensors[index]);
}

static clatch_status run_on_temporaries(struct job *job)
{
    for (size_t i = 0; i < WORKLOAD_MAX_OPERANDS; i++) {
        const struct operand *operand = &job->workload->operands[i];
        if (operand->content == CONTENT_TEMPORARY)
            TRY(clatch_graph_temporary(job->stream, operand->dtype, operand_rank(operand),
                                       operand->shape, &job->tensors[i]));
    }
    return job_run(job);
}

static clatch_status record(struct job *job)
{
    TRY(clatch_graph_begin(job->stream));
    const clatch_status status = run_on_temporaries(job);
    TRY(clatch_graph_end(job->stream, status == CLATCH_OK ? &job->graph : NULL));
    return status;
}

/* Neighbouring seeds would give related sequences, so the bits are mixed first. */
static uint64_t operand_seed(uint32_t seed, size_t index)
{
    const uint64_t spread = ((uint64_t)seed << 8 | (index + 1)) * 0x9e3779b97f4a7c15u;
    return spread ^ spread >> 29;
}

clatch_status jobs_create(struct job *jobs, size_t count, const struct workload *workload,
                          clatch_stream *stream, uint32_t seed)
{
    for (size_t j = 0; j < count; j++)
        jobs[j] = (struct job){.workload = workload, .stream = stream};
    clatch_status status = CLATCH_OK;
    for (size_t i = 0; i < WORKLOAD_MAX_OPERANDS && status == CLATCH_OK; i++) {
        const struct operand *operand = &workload->operands[i];
        if (!operand->dtype || (workload->as_graph && operand->content == CONTENT_TEMPORARY))
            continue;
        unsigned char *image = image_create(operand, operand_seed(seed, i));
        for (size_t j = 0; j < count && status == CLATCH_OK; j++)
            status = upload(&jobs[j], i, image);
        free(image);
    }
    for (size_t j = 0; j < count && workload->as_graph && status == CLATCH_OK; j++)
        status = record(&jobs[j]);
    return status;
}

void jobs_release(struct job *jobs, size_t count)
{
    for (struct job *job = jobs; job < jobs + count; job++) {
        clatch_graph_release(job->graph);
        for (size_t i = 0; i < WORKLOAD_MAX_OPERANDS; i++) {
            clatch_tensor_release(job->tensors[i]);
            clatch_tensor_release(job->images[i]);
        }
    }
}

clatch_status job_run(const struct job *job)
{
    if (job->graph)
        return clatch_graph_launch(job->graph);
    return workload_call(job->workload, job->stream, job->tensors);
}
