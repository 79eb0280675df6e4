/* Judges a job's output by the CPU device's. */
#include "base/dtype.h"
#include "base/numbers.h"
#include "cli/job.h"
#include "cli/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    SAMPLED_ROWS = 16
};

struct output {
    void *elements;
    /* Whether the memory round them is untouched. */
    bool is_contained;
    /* Elements in each matrix, and how many at its start were not computed. */
    int64_t matrix_length, skipped;
};

static clatch_status read_output(const struct job *job, struct output *output)
{
    const size_t bytes = clatch_tensor_byte_count(job->images[0]);
    unsigned char *image = resize_array(NULL, bytes, 1);
    const clatch_status status = clatch_tensor_read(job->stream, job->images[0], image, bytes);
    if (status == CLATCH_OK) {
        output->elements = image_take_elements(&job->workload->operands[0], image);
        output->is_contained = image_is_all_poison(image, bytes);
    }
    free(image);
    return status;
}

static clatch_status run_reference(struct job *job, bool sample, struct output *output)
{
    const struct operand *out = &job->workload->operands[0];
    const int64_t rows = operand_length(out, -2), kept = min_i64(rows, SAMPLED_ROWS);
    for (size_t i = 0; sample && job->workload->separable_rows && i < 2; i++) {
        clatch_tensor *last_rows;
        TRY(clatch_tensor_slice(job->tensors[i], -2, rows - kept, kept, 1, &last_rows));
        clatch_tensor_release(job->tensors[i]);
        job->tensors[i] = last_rows;
        output->matrix_length = rows * operand_length(out, -1);
        output->skipped = (rows - kept) * operand_length(out, -1);
    }
    TRY(job_run(job));
    return read_output(job, output);
}

static bool has_element(const struct output *output, int64_t index)
{
    return output->skipped == 0 || index % output->matrix_length >= output->skipped;
}

static double root_mean_square(clatch_dtype dtype, const struct output *output, int64_t count)
{
    double sum = 0, terms = 0;
    for (int64_t i = 0; i < count; i++) {
        if (has_element(output, i)) {
            const double value = element_value(dtype, output->elements, i);
            sum += value * value;
            terms++;
        }
    }
    return sqrt(sum / terms);
}

static struct verdict compare(const struct workload *workload, const struct output *output,
                              const struct output *expected)
{
    if (!output->is_contained)
        return (struct verdict){NAN, "memory outside the output was written"};
    const struct operand *out = &workload->operands[0];
    const clatch_dtype dtype = dtype_of_parts(out->dtype);
    const int64_t count = operand_element_count(out) * (dtype_is_complex(out->dtype) ? 2 : 1);
    const double typical = root_mean_square(dtype, expected, count);
    struct verdict verdict = {0};
    int64_t worst = 0;
    for (int64_t i = 0; i < count; i++) {
        const double value = element_value(dtype, output->elements, i);
        if (!isfinite(value))
            return (struct verdict){
                NAN, text_format("element %" PRId64 " is not finite, or was not written", i)};
        const double reference = element_value(dtype, expected->elements, i);
        const double error = fabs(value - reference) / (fabs(reference) + typical);
        if (error > verdict.error && has_element(expected, i)) {
            verdict.error = error;
            worst = i;
        }
    }
    if (!isfinite(typical) || typical == 0)
        return (struct verdict){NAN, "the CPU's result is all zeros or not finite"};
    const int digits = clatch_dtype_block_bytes(dtype) > 4 ? 17 : 10;
    if (verdict.error > workload->tolerance)
        verdict.failure = text_format("element %" PRId64 " is %.*g, and %.*g on the CPU", worst,
                                      digits, element_value(dtype, output->elements, worst), digits,
                                      element_value(dtype, expected->elements, worst));
    return verdict;
}

clatch_status judge_job(const struct job *job, clatch_stream *reference, uint32_t seed, bool sample,
                        struct verdict *verdict)
{
    struct output output = {0}, expected = {0};
    TRY(read_output(job, &output));
    struct workload unfused = *job->workload;
    unfused.as_graph = false;
    struct job twin;
    clatch_status status = jobs_create(&twin, 1, &unfused, reference, seed);
    if (status == CLATCH_OK)
        status = run_reference(&twin, sample, &expected);
    jobs_release(&twin, 1);
    if (status == CLATCH_OK)
        *verdict = compare(job->workload, &output, &expected);
    free(output.elements);
    free(expected.elements);
    return status;
}
