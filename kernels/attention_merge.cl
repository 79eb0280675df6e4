/* Joins the splits of the keys, one output for each work-item. A split has left its peak, the
 * total of its weights and its sums. OUT_TYPE. */

#define RUN 16

KERNEL attention_merge(kernel_layout layout, attention_params p, output out, input scratch,
                       input sinks)
{
    long batch = global_index();
    if (batch >= p.items)
        return;
    const int column = take(&batch, p.value_size), pitch = p.value_size + 2;
    const __global float *partial =
        (const __global float *)(scratch + p.scratch_offset) + batch * p.splits * pitch;
    const long query = take(&batch, p.queries), head = take(&batch, p.heads);

    float peak = -FLT_MAX, total = 0, sum = 0;
    /* The loads of a run do not wait for each other. Splits past the end repeat the last. */
    FOR_ROLLED (int first = 0; first < p.splits; first += RUN) {
        float peaks[RUN], totals[RUN], sums[RUN], top = peak;
        FOR_UNROLLED (int i = 0; i < RUN; i++) {
            const __global float *split = partial + min(first + i, p.splits - 1) * pitch;
            peaks[i] = split[0];
            totals[i] = split[1];
            sums[i] = split[2 + column];
            top = fmax(top, peaks[i]);
        }
        const float decay = exp_of_score(peak - top);
        peak = top;
        total *= decay;
        sum *= decay;
        FOR_UNROLLED (int i = 0; i < RUN; i++) {
            const float weight = first + i < p.splits ? exp_of_score(peaks[i] - peak) : 0;
            total += weight * totals[i];
            sum += weight * sums[i];
        }
    }
    const offsets at = locate(&layout, batch);
    total += sink_weight(&layout, &at, sinks, head, peak);
    store(gives_zeros(total) ? 0 : sum / total, OUT_TYPE,
          out + at.of[OUT] + row_offset(&layout, OUT, (long2)(head, query)) +
              column * layout.step[OUT][0]);
}
