/* Ops that find a number of places which depends on the data. Each output has room for the most,
 * and -1 after the last place, which a gather turns into zeros. Places and counts are i32 or i64,
 * and stay on the device. The rules at the top of <clatch/ops.h> hold. */
#ifndef CLATCH_SELECTION_H
#define CLATCH_SELECTION_H

#include <clatch/tensor.h>

/* Gives places[..., N] those of the true elements of bool x[..., N], in order, and count[...] their
 * number. N is below 2^31 if either output is i32. */
CLATCH_API clatch_status clatch_nonzero(clatch_stream *stream, clatch_tensor *places,
                                        clatch_tensor *count, const clatch_tensor *x);

/* What else clatch_unique_rows gives, and in which order. */
typedef struct clatch_unique_options {
    size_t size;
    /* Outputs of i64 [N], or NULL: the number of each row's class, and the size of each class. */
    clatch_tensor *classes, *sizes;
    /* Nonzero numbers the classes as they first occur, rather than in lexicographic order. */
    int32_t keeps_order;
} clatch_unique_options;

#define CLATCH_UNIQUE_OPTIONS_INIT                   \
    {                                                \
        sizeof(clatch_unique_options), NULL, NULL, 0 \
    }

/* Sorts the rows of x[N, C], of any real, unquantised type, into classes of equal ones. i64
 * places[N] gets the first row of each class, and the i64 scalar `count` their number. NaN equals
 * nothing, and is larger than any number. N is below 2^31. */
CLATCH_API clatch_status clatch_unique_rows(clatch_stream *stream, clatch_tensor *places,
                                            clatch_tensor *count, const clatch_tensor *x,
                                            const clatch_unique_options *options);

/* Which boxes clatch_suppress_boxes keeps. */
typedef struct clatch_suppression_options {
    size_t size;
    /* A box goes if its intersection with a kept one, over their union, is more than this. */
    double most_overlap;
    /* With `has_score_bound`, only boxes whose scores are more than this take part. */
    double score_bound;
    int32_t has_score_bound;
    /* Nonzero: a box is its centre and its two sides, rather than two opposite corners. */
    int32_t has_centres;
} clatch_suppression_options;

#define CLATCH_SUPPRESSION_OPTIONS_INIT                    \
    {                                                      \
        sizeof(clatch_suppression_options), 0.5, 0.0, 0, 0 \
    }

/* Non-maximum suppression. It takes float boxes[..., N, 4] in the order that clatch_top_k gives
 * their scores[..., N], and lists in places[..., K] the first K that it keeps. A result has K = N,
 * which is below 2^31. A box without an area overlaps nothing. */
CLATCH_API clatch_status clatch_suppress_boxes(clatch_stream *stream, clatch_tensor *places,
                                               const clatch_tensor *boxes,
                                               const clatch_tensor *scores,
                                               const clatch_suppression_options *options);

#endif
