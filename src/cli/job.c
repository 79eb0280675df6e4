#include "cli/job.h"

#include "cli/text.h"

#include <stdlib.h>

static clatch_status upload(struct job *job, size_t index, const unsigned char *image)
{
    const struct operand *operand = &job->workload->operands[index];
    const struct placement placement = operand_placement(operand);
    clatch_status status = clatch_tensor_create(clatch_stream_device(job->stream), CLATCH_U8, 1,
                                                &placement.image_bytes, &job->images[index]);
    if (status == CLATCH_OK)
        status = clatch_tensor_write(job->stream, job->images[index], image,
                                     (size_t)placement.image_bytes);
    if (status == CLATCH_OK)
        status = clatch_tensor_view(job->images[index], operand->dtype, operand_rank(operand),
                                    operand->shape, placement.strides, placement.byte_offset,
                                    &job->tensors[index]);
    return status;
}

static clatch_status record(struct job *job)
{
    clatch_status status = clatch_graph_begin(job->stream);
    if (status != CLATCH_OK)
        return status;
    for (size_t i = 0; i < WORKLOAD_MAX_OPERANDS && status == CLATCH_OK; i++) {
        const struct operand *operand = &job->workload->operands[i];
        if (operand->content == CONTENT_TEMPORARY)
            status = clatch_graph_temporary(job->stream, operand->dtype, operand_rank(operand),
                                            operand->shape, &job->tensors[i]);
    }
    if (status == CLATCH_OK)
        status = job->workload->call(job->workload, job->stream, job->tensors);
    const clatch_status ended =
        clatch_graph_end(job->stream, status == CLATCH_OK ? &job->graph : NULL);
    return status == CLATCH_OK ? ended : status;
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
    return job->workload->call(job->workload, job->stream, job->tensors);
}

clatch_status job_keep_last_rows(struct job *job, int64_t rows)
{
    for (size_t i = 0; i < 2; i++) {
        const int64_t start = operand_length(&job->workload->operands[i], -2) - rows;
        clatch_tensor *slice;
        const clatch_status status =
            clatch_tensor_slice(job->tensors[i], -2, start, rows, 1, &slice);
        if (status != CLATCH_OK)
            return status;
        clatch_tensor_release(job->tensors[i]);
        job->tensors[i] = slice;
    }
    return CLATCH_OK;
}

clatch_status job_read_output(const struct job *job, void **elements, bool *contained)
{
    const struct operand *output = &job->workload->operands[0];
    const size_t bytes = clatch_tensor_byte_count(job->images[0]);
    unsigned char *image = resize_array(NULL, bytes, 1);
    const clatch_status status = clatch_tensor_read(job->stream, job->images[0], image, bytes);
    if (status == CLATCH_OK) {
        *elements = image_take_elements(output, image);
        *contained = image_is_all_poison(output, image);
    }
    free(image);
    return status;
}
