/* A convolution's `a`, gathered by a warpgroup from an image whose channels are whole vectors of 8.
 * A row is one window. A work-item copies one vector of every 16th row. */

#define GATHERERS 128
#define OWN_WINDOWS (TILE_M / 16)

/* These wrap round in the padding before the image. */
typedef struct {
    uint start[OWN_WINDOWS], top[OWN_WINDOWS], left[OWN_WINDOWS];
} window_corners;

/* As take(), below 2^31. With true divisions, the tensor cores would wait for the gatherers. */
INLINE uint take_quickly(uint *index, fixed_divisor by)
{
    const uint whole = *index;
    *index = (mul_hi(whole, by.multiplier) + whole) >> by.shift;
    return whole - *index * by.length;
}

INLINE void find_corners(window_corners *corners, const matmul_params *p, int first_row)
{
    const gather_params *w = &p->gather;
    FOR_UNROLLED (int i = 0; i < OWN_WINDOWS; i++) {
        const uint pixel = first_row + get_local_id(0) % GATHERERS / 8 + 16 * i;
        uint image = pixel;
        const uint left = take_quickly(&image, w->outputs[1]) * w->stride[1] - w->padding[1];
        const uint top = take_quickly(&image, w->outputs[0]) * w->stride[0] - w->padding[0];
        corners->start[i] = image * w->image_pitch + top * w->pitch[0] + left * w->pitch[1];
        corners->top[i] = pixel < (uint)p->m ? top : INT_MIN;
        corners->left[i] = left;
    }
}

/* Fills a stage with 64 columns from `k` on. The padding, and what lies past K, become zeros. */
INLINE void gather_windows(const window_corners *corners, const matmul_params *p, input image,
                           int k, uint stage, uint full)
{
    const gather_params *w = &p->gather;
    const uint id = get_local_id(0) % GATHERERS;
    uint place = k / 8 + id % 8;
    const uint height = 8 * place < (uint)p->k ? w->size[0] : 0;
    const uint vector = take_quickly(&place, w->tap_vectors);
    const uint right = take_quickly(&place, w->row_taps) * w->dilation[1];
    const uint down = place * w->dilation[0];
    const uint offset = down * w->pitch[0] + right * w->pitch[1] + vector;
    const uint to = stage + id / 8 * 128 + (id ^ id / 8) % 8 * 16;
    FOR_UNROLLED (int i = 0; i < OWN_WINDOWS; i++) {
        const uint inside =
            (corners->top[i] + down < height) & (corners->left[i] + right < w->size[1]);
        __asm__ volatile("{.reg .pred outside; setp.eq.u32 outside, %2, 0;"
                         "cp.async.ca.shared.global [%0], [%1], 16, outside;}" ::"r"(to + i * 2048),
                         "l"(image + 16L * (int)(corners->start[i] + offset)), "r"(inside)
                         : "memory");
    }
    __asm__ volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(full) : "memory");
}
