/* Choosing the memory that a tensor lives in, and reaching it from the host. Every op takes
 * tensors of any kinds, in any mix. */
#ifndef CLATCH_MEMORY_H
#define CLATCH_MEMORY_H

#include <clatch/tensor.h>

/* What the host will do with mapped memory. */
typedef enum clatch_access {
    CLATCH_ACCESS_READ = 1,
    /* Elements that the host leaves alone keep their values. */
    CLATCH_ACCESS_WRITE = 2,
    CLATCH_ACCESS_READ_WRITE = 3,
} clatch_access;

/* Such as "buffer" or "fine-svm", as CLATCH_MEMORY takes it. NULL past the last kind. */
CLATCH_API const char *clatch_memory_kind_name(clatch_memory_kind kind);

/* clatch_tensor_create, in a kind of memory that the device must have. */
CLATCH_API clatch_status clatch_tensor_create_in(clatch_device *device, clatch_memory_kind kind,
                                                 clatch_dtype dtype, int rank, const int64_t *shape,
                                                 clatch_tensor **tensor);

/* CLATCH_MEMORY_AUTO for a graph's temporary. */
CLATCH_API clatch_memory_kind clatch_tensor_memory_kind(const clatch_tensor *tensor);

/* Waits for the stream's earlier work and hands the tensor to the host. `*data` is its first
 * element, from which the others lie at the tensor's strides. Nothing is copied where the device
 * shares the host's memory. Until it is unmapped, every use of this tensor or of another view of
 * its memory is refused, and so is a second mapping. */
CLATCH_API clatch_status clatch_tensor_map(clatch_stream *stream, const clatch_tensor *tensor,
                                           clatch_access access, void **data);

/* Hands the memory back, ahead of the stream's later work. Releasing its last view does so too. */
CLATCH_API clatch_status clatch_tensor_unmap(clatch_stream *stream, const clatch_tensor *tensor);

/* Host memory that a device can transfer to and from on its own, at the speed of its bus. */
typedef struct clatch_pinned clatch_pinned;

/* The contents are undefined, and start on a multiple of 64 bytes. `bytes` is not 0, and on an
 * OpenCL device within its allocation limit. */
CLATCH_API clatch_status clatch_pinned_create(clatch_device *device, size_t bytes,
                                              clatch_pinned **pinned);
CLATCH_API void *clatch_pinned_data(const clatch_pinned *pinned);

/* Unlike a tensor, it must not be released while a transfer uses it. */
CLATCH_API void clatch_pinned_release(clatch_pinned *pinned);

/* clatch_tensor_write and clatch_tensor_read, except that they only enqueue the transfer. `data`
 * belongs to the stream until a wait for the stream, or for a later event, has ended. Any host
 * memory will do, but only the device's pinned memory is sure to be fast. */
CLATCH_API clatch_status clatch_tensor_write_async(clatch_stream *stream, clatch_tensor *tensor,
                                                   const void *data, size_t bytes);
CLATCH_API clatch_status clatch_tensor_read_async(clatch_stream *stream,
                                                  const clatch_tensor *tensor, void *data,
                                                  size_t bytes);

#endif
