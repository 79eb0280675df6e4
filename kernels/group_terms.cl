/* A work-group merges the parts that `reduce` has left of the variances of one group's channels,
 * and gives each channel its factor and shift. IN_TYPE, WEIGHT_TYPE, BIAS_TYPE. */

#define PARTS 5
#define TERM(operand) \
    (at.of[operand] + group * layout.step[operand][1] + channel * layout.step[operand][0])

/* The count, mean and squares of part `index`. The stored mean counts from its channel's first
 * element, and this one from the group's. */
INLINE float4 read_part(const kernel_layout *layout, input x, input parts, long channels,
                        long index)
{
    const long channel = take(&index, channels);
    const __global float *part = (const __global float *)(parts + index * layout->step[PARTS][0] +
                                                          channel * layout->step[PARTS][1]);
    const float gap = load(IN_TYPE, x + channel * layout->step[1][1]) - load(IN_TYPE, x);
    return (float4)(part[0], part[1] + gap, part[2], 0);
}

KERNEL group_terms(kernel_layout layout, plain_params p, output factors, input x, output shifts,
                   input weight, input bias, input parts)
{
    __local float exchange[GROUP];
    const int id = get_local_id(0);
    const long channels = p.length[0][0], part_count = channels * p.length[PARTS][0];
    const float total = (float)(channels * p.length[1][0]);
    long entry = group_index();
    const long group = take(&entry, p.length[0][1]);
    const offsets at = locate(&layout, entry);
    x += at.of[1] + group * channels * layout.step[1][1];
    parts += at.of[PARTS] + group * channels * layout.step[PARTS][1];

    float sum = 0;
    FOR_ROLLED (long i = id; i < part_count; i += GROUP) {
        const float4 part = read_part(&layout, x, parts, channels, i);
        sum += part.x * part.y;
    }
    const float centre = reduce_lanes(REDUCE_SUM, sum, GROUP, exchange) / total;
    sum = 0;
    FOR_ROLLED (long i = id; i < part_count; i += GROUP) {
        const float4 part = read_part(&layout, x, parts, channels, i);
        sum += part.z + part.x * (part.y - centre) * (part.y - centre);
    }
    const float inverse =
        rsqrt(reduce_lanes(REDUCE_SUM, sum, GROUP, exchange) / total + as_float(p.words[0]));
    FOR_ROLLED (long channel = id; channel < channels; channel += GROUP) {
        const float factor = WEIGHT_TYPE ? inverse * load(WEIGHT_TYPE, weight + TERM(3)) : inverse;
        store(factor, TYPE_F32, factors + TERM(0));
        store((load(IN_TYPE, x) + centre) * factor -
                  (BIAS_TYPE ? load(BIAS_TYPE, bias + TERM(4)) : 0),
              TYPE_F32, shifts + TERM(2));
    }
}
