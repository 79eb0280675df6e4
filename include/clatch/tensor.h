/* A tensor is a typed, strided view of memory on one device. Its layout, once set, never changes.
 * Views share the memory and keep it alive. Axes go from outermost to innermost, as in NumPy; a
 * negative axis counts from the end. Strides count elements and may be zero or negative. */
#ifndef CLATCH_TENSOR_H
#define CLATCH_TENSOR_H

#include <clatch/stream.h>

/* The most axes that a tensor can have. */
#define CLATCH_MAX_RANK 8

typedef struct clatch_tensor clatch_tensor;

/* The type of a tensor's elements. No type has the number 0. */
typedef enum clatch_dtype {
    CLATCH_F32 = 1,
    CLATCH_F16 = 2,
    CLATCH_BF16 = 3,
    CLATCH_I32 = 4,
    CLATCH_I64 = 5,
    CLATCH_U8 = 6,
    /* One byte. Ops write 0 or 1, and read anything but 0 as true. */
    CLATCH_BOOL = 7,
    CLATCH_I8 = 8,
    CLATCH_I16 = 9,
    CLATCH_U16 = 10,
    CLATCH_U32 = 11,
    CLATCH_U64 = 12,
    /* On a device that lacks it, arithmetic on f64 runs on the CPU, or in strict mode fails. */
    CLATCH_F64 = 13,
    /* Complex numbers: a real and an imaginary part of f32, and of f64. */
    CLATCH_C64 = 14,
    CLATCH_C128 = 15,
    /* Quantised weights, in ggml's block layouts. Blocks run along the last axis, whose stride is
     * 1; its length and all other strides are multiples of the block length. */
    CLATCH_Q4_0 = 32,
    CLATCH_Q5_0 = 33,
    CLATCH_Q8_0 = 34,
    CLATCH_Q4_K = 35,
    CLATCH_Q5_K = 36,
    CLATCH_Q6_K = 37,
    CLATCH_Q4_1 = 38,
    CLATCH_Q5_1 = 39,
    CLATCH_Q2_K = 40,
    CLATCH_Q3_K = 41,
    CLATCH_MXFP4 = 42,
    CLATCH_IQ4_NL = 43,
    CLATCH_IQ4_XS = 44,
    CLATCH_IQ2_XXS = 45,
    CLATCH_IQ2_XS = 46,
    CLATCH_IQ2_S = 47,
    CLATCH_IQ3_XXS = 48,
    CLATCH_IQ3_S = 49,
    CLATCH_IQ1_S = 50,
    CLATCH_IQ1_M = 51,
    CLATCH_NVFP4 = 52,
    CLATCH_Q1_0 = 53,
    CLATCH_Q2_0 = 54,
    CLATCH_TQ1_0 = 55,
    CLATCH_TQ2_0 = 56,
    /* Floats of one byte, in blocks of 8 that have no scale. */
    CLATCH_F8_E4M3 = 57,
    /* Clatch's own: codes of 4 and of 8 bits, whose scale and offset are as wide as f32. */
    CLATCH_Q4_W = 58,
    CLATCH_Q8_W = 59,
} clatch_dtype;

/* Such as "f16" or "q4_K". */
CLATCH_API const char *clatch_dtype_name(clatch_dtype dtype);

/* A block is one element, unless the type is quantised. */
CLATCH_API size_t clatch_dtype_block_length(clatch_dtype dtype);
CLATCH_API size_t clatch_dtype_block_bytes(clatch_dtype dtype);

/* The type that holds the values of both, as in NumPy; f16 with bf16 gives f32. It is 0 if either
 * is quantised or no type. */
CLATCH_API clatch_dtype clatch_promote_types(clatch_dtype a, clatch_dtype b);

/* A contiguous, row-major tensor with undefined contents. Rank 0 is a scalar. */
CLATCH_API clatch_status clatch_tensor_create(clatch_device *device, clatch_dtype dtype, int rank,
                                              const int64_t *shape, clatch_tensor **tensor);

/* The same for an op's output: a graph's temporary if the stream is recording. Its axes lie in
 * memory in the order of those of `model`, unless that is NULL or has another rank. */
CLATCH_API clatch_status clatch_tensor_create_like(clatch_stream *stream, clatch_dtype dtype,
                                                   int rank, const int64_t *shape,
                                                   const clatch_tensor *model,
                                                   clatch_tensor **tensor);

/* How the axes of a result lie in memory. */
typedef enum clatch_order {
    CLATCH_ORDER_ROW_MAJOR = 0,
    /* Like those of the op's largest input, so that a layout carries through a network. */
    CLATCH_ORDER_OF_INPUT = 1,
    /* Row-major, but with axis 1 innermost. */
    CLATCH_ORDER_CHANNELS_LAST = 2,
} clatch_order;

/* A tensor that has no shape yet. The first op that gets it as an output gives it the shape of its
 * result, and memory as from clatch_tensor_create_like. It may keep those if the op then fails. */
CLATCH_API clatch_status clatch_tensor_create_result(clatch_device *device, clatch_dtype dtype,
                                                     clatch_order order, clatch_tensor **tensor);

/* Any view of the memory under `base`, of any type. It starts `byte_offset` bytes after the first
 * element of `base`, at a multiple of its element size (for a complex type, of a part's; for a
 * quantised type, of 2 bytes, but for mxfp4 and f8_e4m3), and must lie inside the memory. NULL
 * `strides` mean contiguous. */
CLATCH_API clatch_status clatch_tensor_view(const clatch_tensor *base, clatch_dtype dtype, int rank,
                                            const int64_t *shape, const int64_t *strides,
                                            int64_t byte_offset, clatch_tensor **view);

/* The same elements in another shape. Fails if the strides cannot express it. */
CLATCH_API clatch_status clatch_tensor_reshape(const clatch_tensor *base, int rank,
                                               const int64_t *shape, clatch_tensor **view);

/* Axis i of the view is axis `axes[i]` of `base`. */
CLATCH_API clatch_status clatch_tensor_permute(const clatch_tensor *base, const int *axes,
                                               clatch_tensor **view);

/* Repeats `base` to the shape that its own and `shape` broadcast to. */
CLATCH_API clatch_status clatch_tensor_broadcast(const clatch_tensor *base, int rank,
                                                 const int64_t *shape, clatch_tensor **view);

/* `count` positions of one axis: `start`, `start + step` and so on. */
CLATCH_API clatch_status clatch_tensor_slice(const clatch_tensor *base, int axis, int64_t start,
                                             int64_t count, int64_t step, clatch_tensor **view);

/* The halves of a complex number. */
typedef enum clatch_part {
    CLATCH_PART_REAL = 0,
    CLATCH_PART_IMAGINARY = 1,
} clatch_part;

/* That part of each element of a complex tensor, as f32 or f64. */
CLATCH_API clatch_status clatch_tensor_part(const clatch_tensor *base, clatch_part part,
                                            clatch_tensor **view);

/* The memory is given up with its last view. */
CLATCH_API void clatch_tensor_release(clatch_tensor *tensor);

/* What the tensor was made with. The shape and the strides have one entry for each axis. */
CLATCH_API clatch_device *clatch_tensor_device(const clatch_tensor *tensor);
CLATCH_API clatch_dtype clatch_tensor_dtype(const clatch_tensor *tensor);
CLATCH_API int clatch_tensor_rank(const clatch_tensor *tensor);
CLATCH_API const int64_t *clatch_tensor_shape(const clatch_tensor *tensor);
CLATCH_API const int64_t *clatch_tensor_strides(const clatch_tensor *tensor);
CLATCH_API int64_t clatch_tensor_element_count(const clatch_tensor *tensor);

/* The size of the elements when packed, which is what reading and writing transfer. */
CLATCH_API size_t clatch_tensor_byte_count(const clatch_tensor *tensor);

/* Enqueues an upload of packed, row-major elements. `data` is free again on return. */
CLATCH_API clatch_status clatch_tensor_write(clatch_stream *stream, clatch_tensor *tensor,
                                             const void *data, size_t bytes);

/* Waits for the stream's earlier work and downloads packed, row-major elements. */
CLATCH_API clatch_status clatch_tensor_read(clatch_stream *stream, const clatch_tensor *tensor,
                                            void *data, size_t bytes);

#endif
