/* Finds a convolution's `a` in an image whose channels are whole vectors of 8. With A_ALONG_K a row
 * is one window; otherwise a column is, as for the gradient by the filters. GATHERERS work-items
 * fill lines of ROW_VECTORS, each with one vector of several windows. */

#define WINDOW_SPACING (GATHERERS / ROW_VECTORS)
#define OWN_WINDOWS ((A_ALONG_K ? TILE_M : TILE_K) / WINDOW_SPACING)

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

INLINE void find_corners(window_corners *corners, const matmul_params *p, int first_window)
{
    const gather_params *w = &p->gather;
    FOR_UNROLLED (int i = 0; i < OWN_WINDOWS; i++) {
        const uint pixel =
            first_window + get_local_id(0) % GATHERERS / ROW_VECTORS + WINDOW_SPACING * i;
        uint image = pixel;
        const uint left = take_quickly(&image, w->outputs[1]) * w->stride[1] - w->padding[1];
        const uint top = take_quickly(&image, w->outputs[0]) * w->stride[0] - w->padding[0];
        corners->start[i] = image * w->image_pitch + top * w->pitch[0] + left * w->pitch[1];
        corners->top[i] = pixel < (uint)(A_ALONG_K ? p->m : p->k) ? top : INT_MIN;
        corners->left[i] = left;
    }
}

/* Where a work-item's vector lies within each window. Past its end, the image has no `height`. */
typedef struct {
    uint down, right, offset, height, width;
} window_place;

INLINE window_place place_in_window(const matmul_params *p, int first)
{
    const gather_params *w = &p->gather;
    uint place = first / 8 + get_local_id(0) % ROW_VECTORS;
    const uint height = 8 * place < (uint)(A_ALONG_K ? p->k : p->m) ? w->size[0] : 0;
    const uint vector = take_quickly(&place, w->tap_vectors);
    const uint right = take_quickly(&place, w->row_taps) * w->dilation[1];
    const uint down = place * w->dilation[0];
    const window_place result = {down, right, down * w->pitch[0] + right * w->pitch[1] + vector,
                                 height, w->size[1]};
    return result;
}

INLINE uint is_in_image(const window_corners *corners, int window, window_place at)
{
    return (corners->top[window] + at.down < at.height) &
           (corners->left[window] + at.right < at.width);
}

INLINE input vector_at(input image, const window_corners *corners, int window, window_place at)
{
    return image + 16L * (int)(corners->start[window] + at.offset);
}
