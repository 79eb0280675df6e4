/* A convolution's `a`, gathered by a warpgroup from an image whose channels are adjacent. A row is
 * one window, and each tap's channels are padded to whole vectors of 8. A work-item copies one
 * vector of every 16th row. The layout's steps for `a` are those of columns, rows and images. */

#define GATHERERS 128
#define OWN_WINDOWS (TILE_M / 16)

typedef struct {
    input start[OWN_WINDOWS];
    /* These wrap round in the padding before the image. */
    uint top[OWN_WINDOWS], left[OWN_WINDOWS];
} window_corners;

INLINE void find_corners(window_corners *corners, const kernel_layout *layout,
                         const matmul_params *p, input image, int first_row)
{
    const gather_params *w = &p->gather;
    FOR_UNROLLED (int i = 0; i < OWN_WINDOWS; i++) {
        const uint pixel = first_row + get_local_id(0) % GATHERERS / 8 + 16 * i;
        const uint line = pixel / w->outputs[1], picture = line / w->outputs[0];
        const int top = line % w->outputs[0] * w->stride[0] - w->padding[0];
        const int left = pixel % w->outputs[1] * w->stride[1] - w->padding[1];
        corners->start[i] = image + picture * layout->step[1][2] + cell(layout, 1, top, left);
        corners->top[i] = pixel < (uint)p->m ? top : INT_MIN;
        corners->left[i] = left;
    }
}

/* Fills a stage with 64 columns from `k` on. What a copy does not read, it makes zeros. */
INLINE void gather_windows(const window_corners *corners, const kernel_layout *layout,
                           const matmul_params *p, int k, uint stage, uint full)
{
    const gather_params *w = &p->gather;
    const uint id = get_local_id(0) % GATHERERS, vector = k / 8 + id % 8;
    const uint tap_vectors = (w->channels + 7) / 8, tap = vector / tap_vectors;
    const uint down = tap / w->row_taps * w->dilation[0],
               right = tap % w->row_taps * w->dilation[1];
    const int channel = vector % tap_vectors * 8;
    const int bytes = vector * 8 < (uint)p->k ? 2 * min(8, w->channels - channel) : 0;
    const long offset = cell(layout, 1, down, right) + 2L * channel;
    const uint to = stage + id / 8 * 128 + (id ^ id / 8) % 8 * 16;
    FOR_UNROLLED (int i = 0; i < OWN_WINDOWS; i++) {
        const bool inside =
            corners->top[i] + down < w->size[0] && corners->left[i] + right < w->size[1];
        __asm__ volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;" ::"r"(to + i * 16 * 128),
                         "l"(corners->start[i] + offset), "r"(inside ? bytes : 0)
                         : "memory");
    }
    __asm__ volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(full) : "memory");
}
