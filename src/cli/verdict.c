#include "cli/verdict.h"

#include "base/numbers.h"
#include "cli/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum {
    SAMPLED_ROWS = 16
};

struct comparison {
    const struct workload *workload;
    void *values, *expected;
    /* Elements in each of the output's matrices, and how many at its start have no reference. */
    int64_t matrix_length, skipped;
};

clatch_status reference_open(struct target *reference, const struct target *target)
{
    clatch_context_options options = CLATCH_CONTEXT_OPTIONS_INIT;
    options.device = "cpu";
    /* Judging itself, the CPU device can at least show that SIMD and threads change nothing. */
    if (target_is_cpu(target)) {
        options.tier = "portable";
        options.cpu_threads = 1;
    }
    return target_open(reference, &options);
}

struct verdict verdict_of_last_error(void)
{
    return (struct verdict){NAN, text_copy(clatch_last_error())};
}

static bool has_reference(const struct comparison *comparison, int64_t index)
{
    return comparison->skipped == 0 || index % comparison->matrix_length >= comparison->skipped;
}

static double value_at(const struct comparison *comparison, const void *elements, int64_t index)
{
    return element_value(comparison->workload->operands[0].dtype, elements, index);
}

static double root_mean_square(const struct comparison *comparison, int64_t count)
{
    double sum = 0, terms = 0;
    for (int64_t i = 0; i < count; i++) {
        if (has_reference(comparison, i)) {
            const double reference = value_at(comparison, comparison->expected, i);
            sum += reference * reference;
            terms++;
        }
    }
    return sqrt(sum / terms);
}

static struct verdict compare(const struct comparison *comparison)
{
    const int64_t count = operand_element_count(&comparison->workload->operands[0]);
    const void *values = comparison->values, *expected = comparison->expected;
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(value_at(comparison, values, i)))
            return (struct verdict){
                NAN, text_format("element %" PRId64 " is not finite, or was not written", i)};
    const double typical = root_mean_square(comparison, count);
    if (!isfinite(typical) || typical == 0)
        return (struct verdict){NAN, text_copy("the CPU's result is all zeros or not finite")};
    struct verdict verdict = {0};
    int64_t worst = 0;
    for (int64_t i = 0; i < count; i++) {
        const double reference = value_at(comparison, expected, i);
        const double error =
            fabs(value_at(comparison, values, i) - reference) / (fabs(reference) + typical);
        if (error > verdict.error && has_reference(comparison, i)) {
            verdict.error = error;
            worst = i;
        }
    }
    const int digits =
        clatch_dtype_block_bytes(comparison->workload->operands[0].dtype) > 4 ? 17 : 10;
    if (verdict.error > comparison->workload->tolerance)
        verdict.failure = text_format("element %" PRId64 " is %.*g, and %.*g on the CPU", worst,
                                      digits, value_at(comparison, values, worst), digits,
                                      value_at(comparison, expected, worst));
    return verdict;
}

static clatch_status run_reference(struct comparison *comparison, clatch_stream *stream,
                                   uint32_t seed, bool sample)
{
    struct workload unfused = *comparison->workload;
    unfused.as_graph = false;
    struct job job;
    clatch_status status = jobs_create(&job, 1, &unfused, stream, seed);
    if (status == CLATCH_OK && sample && unfused.separable_rows) {
        const int64_t rows = operand_length(&unfused.operands[0], -2);
        const int64_t columns = operand_length(&unfused.operands[0], -1);
        const int64_t kept = min_i64(rows, SAMPLED_ROWS);
        comparison->matrix_length = rows * columns;
        comparison->skipped = (rows - kept) * columns;
        status = job_keep_last_rows(&job, kept);
    }
    if (status == CLATCH_OK)
        status = job_run(&job);
    bool contained;
    if (status == CLATCH_OK)
        status = job_read_output(&job, &comparison->expected, &contained);
    jobs_release(&job, 1);
    return status;
}

struct verdict verdict_of_job(const struct job *job, const struct target *reference, uint32_t seed,
                              bool sample)
{
    struct comparison comparison = {.workload = job->workload};
    bool contained;
    struct verdict verdict;
    if (job_read_output(job, &comparison.values, &contained) != CLATCH_OK ||
        run_reference(&comparison, reference->stream, seed, sample) != CLATCH_OK)
        verdict = verdict_of_last_error();
    else if (!contained)
        verdict = (struct verdict){NAN, text_copy("memory outside the output was written")};
    else
        verdict = compare(&comparison);
    free(comparison.values);
    free(comparison.expected);
    return verdict;
}

void verdict_write(struct json *json, const struct verdict *verdict,
                   const struct workload *workload)
{
    json_bool(json, "passed", !verdict->failure);
    json_string(json, "failure", verdict->failure);
    json_number(json, "max_error", verdict->error);
    json_number(json, "tolerance", workload->tolerance);
}
