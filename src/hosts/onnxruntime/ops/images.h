/* Windows that slide over one to three axes, as a node's attributes describe them. */
#pragma once

#include "tensors.h"

enum {
    BATCH,
    CHANNELS,
    FIRST_SPATIAL,
    MOST_SIDES = 3,
};

/* The sides are a depth, a height and a width. An input of fewer has only the last of them. */
struct slides {
    int first_side;
    int32_t lengths[MOST_SIDES], taps[MOST_SIDES];
    clatch_slide along[MOST_SIDES];
};

/* A number that the core takes as 32 bits. */
int32_t in_32_bits(struct recorder *recorder, const char *name, int64_t value, int64_t least);

/* An entry of an attribute that may be absent. `neutral` is also the least that it may be. */
int32_t listed_setting(struct recorder *recorder, const char *name, int place, int32_t neutral);

/* With the stated padding. Without filters, the taps are `kernel_shape`. */
struct slides stated_slides(struct recorder *recorder, const clatch_tensor *x,
                            const clatch_tensor *filters);

/* The same with the padding that `auto_pad` asks for. */
struct slides padded_slides(struct recorder *recorder, const clatch_tensor *x,
                            const clatch_tensor *filters);

bool pads_to_the_same_size(const struct node *node);

/* From the first tap of a window to its last. */
int64_t window_reach(const struct slides *slides, int side);

/* That of the height and the width. */
clatch_window plane_window(const struct slides *slides);

/* A signal is an image of one row. The second takes that row away again. */
clatch_tensor *as_image(struct recorder *recorder, clatch_tensor *x);
clatch_tensor *from_image(struct recorder *recorder, clatch_tensor *x, const struct slides *slides);

/* Whether it is known that `filters_input`, or `kernel_shape`, has one to three sides. */
bool accepts_filters(const struct node *node, int filters_input);

/* With the node's attributes. `bias` may be NULL. The result has its channels last. */
clatch_tensor *convolve(struct recorder *recorder, clatch_tensor *x, clatch_tensor *filters,
                        const clatch_tensor *bias, clatch_dtype dtype);
