/* Joins the splits of attention.cl, one output for each work-item. A split has left its peak, the
 * total of its weights and its sums. OUT_TYPE. */

KERNEL attention_merge(kernel_layout layout, attention_params p, output out, input scratch)
{
    long batch = global_index();
    if (batch >= p.items)
        return;
    const int column = take(&batch, p.value_size), pitch = p.value_size + 2;
    const __global float *partial =
        (const __global float *)(scratch + p.scratch_offset) + batch * p.splits * pitch;
    const long query = take(&batch, p.queries), head = take(&batch, p.heads);

    float peak = -FLT_MAX, total = 0, sum = 0;
#pragma unroll 16
    for (int split = 0; split < p.splits; split++)
        peak = fmax(peak, partial[split * pitch]);
#pragma unroll 16
    for (int split = 0; split < p.splits; split++) {
        const float weight = exp(partial[split * pitch] - peak);
        total += weight * partial[split * pitch + 1];
        sum += weight * partial[split * pitch + 2 + column];
    }
    store(gives_zeros(total) ? 0 : sum / total, OUT_TYPE,
          out + locate(&layout, batch).of[0] + head * layout.step[0][2] +
              query * layout.step[0][1] + column * layout.step[0][0]);
}
