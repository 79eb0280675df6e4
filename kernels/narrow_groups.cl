/* Convolution with the channels last, in groups of 1 or of a few vectors of CHANNELS. A work-item
 * takes 4 adjacent filters over RUN outputs of a row, which share their loads. LANES of them side
 * by side take a slab of filters, whose weights lie in local memory.
 * ROW_TAPS, COLUMN_TAPS; STRIDE, DILATION: along a row. STEP_TAPS: how many of a row go at once.
 * OUT_TYPE, IN_TYPE, FILTER_TYPE, BIAS_TYPE. */

#define SLAB (4 * LANES)
#define FILTER_LENGTH (ROW_TAPS * COLUMN_TAPS * CHANNELS)
#define SPAN ((RUN - 1) * STRIDE + (STEP_TAPS - 1) * DILATION + 1)
/* The channels of one load that each filter meets. */
#define MIXED (CHANNELS == 1 ? 1 : 4)

/* One weight of each filter. The last vector spreads the stores over the banks. */
typedef float4 weight_line[LANES + 1];

INLINE void stage_weights(__local weight_line *lines, const kernel_layout *layout, input filters,
                          uint first, uint count)
{
    FOR_PARTLY (uint i = get_local_id(0); i < SLAB * FILTER_LENGTH; i += GROUP) {
        const uint own = i / FILTER_LENGTH, place = i % FILTER_LENGTH, tap = place / CHANNELS;
        const long *step = layout->step[2];
        const long at = min(first + own, count - 1) * layout->batch[0].stride[2] +
                        place % CHANNELS * step[2] + tap / COLUMN_TAPS * step[1] +
                        tap % COLUMN_TAPS * step[0];
        ((__local float *)lines[place])[own] = load(FILTER_TYPE, filters + layout->offset[2] + at);
    }
}

/* The padding is zeros, which the filter meets too: 0 times its infinity is NaN. */
INLINE void load_span(float4 *span, input row, long pitch, uint left, uint width)
{
    uint4 bits[SPAN];
    FOR_UNROLLED (int i = 0; i < SPAN; i++)
        bits[i] = left + i < width ? load_bits(4, IN_TYPE, row + (left + i) * pitch).lo : 0;
    FOR_UNROLLED (int i = 0; i < SPAN; i++) {
        float values[4];
        unpack_vector(values, 4, IN_TYPE, (uint8)(bits[i], (uint4)0));
        span[i] = (float4)(values[0], values[1], values[2], values[3]);
    }
}

INLINE void add_tap(float4 *sums, const float4 *span, const __local weight_line *lines)
{
    FOR_UNROLLED (int c = 0; c < MIXED; c++) {
        const float4 weights = lines[c][get_local_id(0) % LANES];
        FOR_UNROLLED (int j = 0; j < RUN; j++) {
            const float4 x = span[j * STRIDE];
            sums[j] += weights * (MIXED == 1 ? x
                                  : c == 0   ? x.xxxx
                                  : c == 1   ? x.yyyy
                                  : c == 2   ? x.zzzz
                                             : x.wwww);
        }
    }
}

KERNEL narrow_groups(kernel_layout layout, narrow_groups_params p, output out, input restrict x,
                     input filters, input bias)
{
    __local weight_line lines[FILTER_LENGTH];
    long index = group_index();
    const uint id = get_local_id(0), first = take(&index, p.slabs) * SLAB;
    stage_weights(lines, &layout, filters, first, p.filters);
    barrier(CLK_LOCAL_MEM_FENCE);

    const uint filter = first + id % LANES * 4;
    index = index * (GROUP / LANES) + id / LANES;
    if (index >= p.runs || filter >= p.filters)
        return;
    /* Neighbours take the next row, and so find most of their input in the cache. */
    const uint row = take(&index, p.outputs[0]), column = take(&index, p.row_runs) * RUN;
    const offsets at = locate(&layout, index);
    const uint channel = CHANNELS == 1 ? filter : filter / p.group_filters * CHANNELS;

    float4 sums[RUN];
    FOR_UNROLLED (int j = 0; j < RUN; j++)
        sums[j] = 0;
    FOR_ROLLED (uint r = 0; r < ROW_TAPS; r++)
        FOR_ROLLED (uint s = 0; s < COLUMN_TAPS; s += STEP_TAPS)
            FOR_ROLLED (uint c = 0; c < CHANNELS; c += 4) {
                /* These wrap round in the padding before the image. */
                const uint top = row * p.row_stride + r * p.row_dilation - p.padding[0];
                const uint left = column * STRIDE + s * DILATION - p.padding[1];
                float4 span[SPAN];
                load_span(span,
                          x + at.of[1] + top * layout.step[1][1] +
                              (channel + c) * (long)size_of(IN_TYPE),
                          layout.step[1][0], left, top < p.size[0] ? p.size[1] : 0);
                FOR_UNROLLED (int i = 0; i < STEP_TAPS; i++)
                    if (COLUMN_TAPS % STEP_TAPS == 0 || s + i < COLUMN_TAPS)
                        add_tap(sums, span + i * DILATION,
                                lines + (r * COLUMN_TAPS + s + i) * CHANNELS + c);
            }

    float ZEROED(terms, 4);
    FOR_UNROLLED (int e = 0; BIAS_TYPE && e < 4; e++)
        terms[e] =
            load(BIAS_TYPE, bias + layout.offset[3] + (filter + e) * layout.batch[0].stride[3]);
    out += at.of[0] + row * layout.step[0][1] + filter * (long)size_of(OUT_TYPE);
    FOR_UNROLLED (int j = 0; j < RUN; j++) {
        float FOUR_OF(values, activate(sums[j].x + terms[0]), activate(sums[j].y + terms[1]),
                      activate(sums[j].z + terms[2]), activate(sums[j].w + terms[3]));
        if (column + j < p.outputs[1])
            store_vector(values, 4, OUT_TYPE, out + (column + j) * layout.step[0][0]);
    }
}
