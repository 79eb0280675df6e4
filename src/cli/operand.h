/* One tensor of a workload, and its image: the bytes of the memory that it is a view of.
 *
 * An image has a guard zone at each end. The zones, the gaps between elements and outputs that are
 * yet to be written hold poison, which reads as NaN in every float type and is no bool. */
#pragma once

#include <clatch/tensor.h>

#include <stdbool.h>

#define OPERAND_MAX_RANK 4

enum layout {
    LAYOUT_PACKED,
    /* Starts one element late, with a gap after each row. */
    LAYOUT_UNALIGNED,
    /* The last axis runs backwards over every other element. */
    LAYOUT_REVERSED,
    /* The last two axes are swapped in memory. */
    LAYOUT_TRANSPOSED,
    /* The two axes before the last are swapped in memory, as heads and tokens usually are. */
    LAYOUT_TOKENS_FIRST,
    /* The third axis from the end is the innermost in memory. */
    LAYOUT_CHANNELS_LAST,
};

enum content {
    /* Random between -range and range. Integers are cut, and if unsigned lose their sign. */
    CONTENT_SIGNED,
    /* Random between range / 2 and range. */
    CONTENT_POSITIVE,
    /* Signed, with a quarter of the elements -infinity. */
    CONTENT_MASK,
    /* A few values that often tie: small whole numbers, and for floats -0, infinities and NaN. */
    CONTENT_SPECIAL,
    /* Whole numbers below range, all different as long as they can be. */
    CONTENT_INDICES,
    CONTENT_POISON,
    /* An intermediate result, which a graph may fuse away. */
    CONTENT_TEMPORARY,
};

struct operand {
    /* 0 if the operand is absent. */
    clatch_dtype dtype;
    /* Ends at the first 0. */
    int64_t shape[OPERAND_MAX_RANK];
    enum layout layout;
    enum content content;
    float range;
};

#define TENSOR(type, ...) ((struct operand){.dtype = (type), .shape = {__VA_ARGS__}, .range = 1})
#define NO_TENSOR ((struct operand){0})

struct operand laid_out(enum layout layout, struct operand operand);
struct operand holding(enum content content, float range, struct operand operand);

int operand_rank(const struct operand *operand);
/* A negative axis counts from the end. */
int64_t operand_length(const struct operand *operand, int axis);
int64_t operand_element_count(const struct operand *operand);

/* Where an operand lies in its image. */
struct placement {
    int64_t strides[OPERAND_MAX_RANK];
    int64_t byte_offset;
    int64_t image_bytes;
};

struct placement operand_placement(const struct operand *operand);

/* The same seed gives the same image. The caller frees it. */
unsigned char *image_create(const struct operand *operand, uint64_t seed);

/* Packs the elements of an unquantised operand in row-major order, and leaves poison in their place
 * in the image. The caller frees them. */
void *image_take_elements(const struct operand *operand, unsigned char *image);

double element_value(clatch_dtype dtype, const void *elements, int64_t index);

bool image_is_all_poison(const unsigned char *image, size_t bytes);
