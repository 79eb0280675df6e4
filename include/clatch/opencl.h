/* For hosts that use OpenCL themselves: lending Clatch a context, queues, memory and events, and
 * getting Clatch's own. Clatch retains each object while it uses it and then releases it, so the
 * counts end as they began. Handles that it gives out are not retained for the caller. */
#ifndef CLATCH_OPENCL_H
#define CLATCH_OPENCL_H

#include <clatch/context.h>
#include <clatch/loader.h>
#include <clatch/memory.h>

/* A context whose OpenCL devices are those of `host_context`, in its order. No driver is searched
 * for. The default device is the best of them, unless the options name another. CLATCH_DEVICE and
 * CLATCH_OPENCL_LIBRARY do not apply. */
CLATCH_API clatch_status clatch_opencl_adopt_context(const clatch_context_options *options,
                                                     cl_context host_context,
                                                     clatch_context **context);

/* A stream that enqueues on `queue`, whose context and device must be those of one of the
 * context's devices. On an out-of-order queue the stream's work still runs in order, but only
 * events order it against the host's commands. It is timed if the queue has profiling on. */
CLATCH_API clatch_status clatch_opencl_adopt_queue(clatch_context *context, cl_command_queue queue,
                                                   clatch_stream **stream);

/* A u8 tensor of all the bytes of a buffer or sub-buffer, which clatch_tensor_view gives a type and
 * a shape. It is read-only if the buffer is. */
CLATCH_API clatch_status clatch_opencl_wrap_buffer(clatch_device *device, cl_mem buffer,
                                                   clatch_tensor **tensor);

/* The same for SVM or USM from the device's context, aligned to 16 bytes. The host frees it, after
 * its last view is released and the work on it is done. Coarse SVM must not be mapped by the host
 * while ops use it. */
CLATCH_API clatch_status clatch_opencl_wrap_pointer(clatch_device *device, clatch_memory_kind kind,
                                                    void *pointer, size_t bytes,
                                                    clatch_tensor **tensor);

/* Makes the stream's later work wait for events of its device's context, without blocking. The
 * host flushes the queues that they come from. */
CLATCH_API clatch_status clatch_opencl_wait_for_events(clatch_stream *stream, size_t count,
                                                       const cl_event *events);

/* Each gives the handles under a Clatch object, which last as long as it does, and refuses one of
 * the CPU device. Results that are not wanted may be NULL. */
CLATCH_API clatch_status clatch_opencl_get_device(clatch_device *device, const clatch_cl_api **api,
                                                  cl_context *context, cl_device_id *id);
CLATCH_API clatch_status clatch_opencl_get_queue(const clatch_stream *stream,
                                                 cl_command_queue *queue);
CLATCH_API clatch_status clatch_opencl_get_event(const clatch_event *event, cl_event *handle);

/* Either `*buffer` or `*pointer` is NULL, and the tensor's first element lies `*offset` bytes into
 * the other. The pool may reuse the memory as soon as the tensor is released, so keep it until the
 * host's own commands are done with it. */
CLATCH_API clatch_status clatch_opencl_get_memory(const clatch_tensor *tensor, cl_mem *buffer,
                                                  void **pointer, size_t *offset);

#endif
