/* Each work-item samples one bin of a box. OUT_TYPE, IN_TYPE, BOX_TYPE, IMAGE_TYPE. */

/* How many samples a bin has must not depend on the device. */
#pragma OPENCL FP_CONTRACT OFF

enum {
    OUT,
    X,
    BOXES,
    IMAGES
};

/* A bin along one axis. Of its samples, `visited` from `first` on include all that lie in the
 * image, and one outside if there is any. */
typedef struct {
    float start, side, samples, first;
    int visited;
} bin;

/* The two elements around a sample. */
typedef struct {
    int low, high, is_inside;
    float fraction;
} neighbours;

INLINE bin bin_along(const regions_params *p, input box, long step, int axis, long number)
{
    const float shift = p->is_aligned ? 0.5f : 0,
                low = load(BOX_TYPE, box + axis * step) * p->scale - shift,
                extent = load(BOX_TYPE, box + (2 + axis) * step) * p->scale - shift - low,
                side = (p->is_aligned ? extent : fmax(extent, 1)) / p->bins[axis];
    bin found = {low + number * side, side, p->samples ? p->samples : ceil(side), 0, p->samples};
    if (p->samples || !(found.samples > 0))
        return found;
    /* Samples are more than half an element apart. */
    const float enough = 2.0f * p->length[axis] + 8;
    if (found.samples > enough)
        found.first = fmin(fmax(floor((-3 - found.start) * (found.samples / side)), 0),
                           found.samples - enough);
    found.visited = fmin(found.samples, enough);
    return found;
}

INLINE neighbours around(bin along, int number, int length)
{
    const float place = along.start + (along.first + number + 0.5f) * along.side / along.samples,
                within = place > 0 ? fmin(place, length - 1) : 0;
    const int low = within;
    const neighbours found = {low, min(low + 1, length - 1), place >= -1 && place <= length,
                              within - low};
    return found;
}

KERNEL regions(kernel_layout layout, regions_params p, output out, input x, input boxes,
               input images)
{
    long region = global_index();
    if (region >= p.items)
        return;
    const long column = take(&region, p.bins[0]), row = take(&region, p.bins[1]),
               channel = take(&region, p.channels);
    const long image =
        load_index(IMAGE_TYPE, images + layout.offset[IMAGES] + region * layout.step[IMAGES][0]);
    const input box = boxes + layout.offset[BOXES] + region * layout.step[BOXES][1];
    const bin across = bin_along(&p, box, layout.step[BOXES][0], 0, column),
              down = bin_along(&p, box, layout.step[BOXES][0], 1, row);
    const bool has_samples = image >= 0 && image < p.images && down.visited && across.visited;
    x += layout.offset[X] + (has_samples ? image : 0) * p.image_step + channel * layout.step[X][2];

    float sum = 0, largest = -INFINITY;
    FOR_ROLLED (int h = 0; has_samples && h < down.visited; h++) {
        const neighbours rows = around(down, h, p.length[1]);
        float row_sum = 0;
        FOR_ROLLED (int w = 0; w < across.visited; w++) {
            const neighbours columns = around(across, w, p.length[0]);
            FOR_UNROLLED (int corner = 0; corner < 4; corner++) {
                const bool is_lower = corner / 2, is_right = corner % 2;
                const float value =
                    load(IN_TYPE, x + (is_lower ? rows.high : rows.low) * layout.step[X][1] +
                                      (is_right ? columns.high : columns.low) * layout.step[X][0]);
                const float weight = (is_lower ? rows.fraction : 1 - rows.fraction) *
                                     (is_right ? columns.fraction : 1 - columns.fraction);
                const float term = rows.is_inside && columns.is_inside ? weight * value : 0;
                row_sum += term;
                largest = term > largest || term != term ? term : largest;
            }
        }
        sum += row_sum;
    }
    const float result = p.takes_largest ? largest : sum / (down.samples * across.samples);
    store(has_samples ? result : 0, OUT_TYPE,
          out + layout.offset[OUT] + region * p.region_step + channel * layout.step[OUT][2] +
              row * layout.step[OUT][1] + column * layout.step[OUT][0]);
}
