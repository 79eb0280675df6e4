/* What libclatch-mlir.so exports: the runtime calls of MLIR's GPU lowering, those of IMEX, and a
 * way to learn of their failures. A NULL stream means the default stream of the default device. */
#ifndef CLATCH_MLIR_H
#define CLATCH_MLIR_H

#include <clatch/device.h>

#include <stdbool.h>

/* The handles that compiled programs pass round. */
typedef struct clatch_mlir_stream clatch_mlir_stream;
typedef struct clatch_mlir_event clatch_mlir_event;
typedef struct clatch_mlir_module clatch_mlir_module;
typedef struct clatch_mlir_kernel clatch_mlir_kernel;

/* The call and the cause of the process's first failure, or NULL. From then on no work is started,
 * and results are bytes of 0xFF. The text lasts until it is cleared. */
CLATCH_API const char *clatch_mlir_error(void);
CLATCH_API void clatch_mlir_clear_error(void);

/* Sends each first failure to `log`. With NULL, as at the start, it goes to standard error. */
CLATCH_API void clatch_mlir_set_error_log(clatch_log_fn log, void *user_data);

/* Lasts as long as the stream. NULL after a failure to open it. */
CLATCH_API clatch_device *clatch_mlir_stream_device(clatch_mlir_stream *stream);

/* MLIR. */

/* Makes "opencl:INDEX" the calling thread's default device. */
CLATCH_API void mgpuSetDefaultDevice(int32_t index);

/* Streams are independent and in order. Destroying one waits for it. */
CLATCH_API clatch_mlir_stream *mgpuStreamCreate(void);
CLATCH_API void mgpuStreamDestroy(clatch_mlir_stream *stream);
CLATCH_API void mgpuStreamSynchronize(clatch_mlir_stream *stream);
CLATCH_API void mgpuStreamWaitEvent(clatch_mlir_stream *stream, clatch_mlir_event *event);

/* An event that was never recorded counts as complete. */
CLATCH_API clatch_mlir_event *mgpuEventCreate(void);
CLATCH_API void mgpuEventDestroy(clatch_mlir_event *event);
CLATCH_API void mgpuEventRecord(clatch_mlir_event *event, clatch_mlir_stream *stream);
CLATCH_API void mgpuEventSynchronize(clatch_mlir_event *event);

/* Freeing waits for the stream. Copies and fills wait if they touch the host's own memory. */
CLATCH_API void *mgpuMemAlloc(uint64_t bytes, clatch_mlir_stream *stream, bool is_host_shared);
CLATCH_API void mgpuMemFree(void *address, clatch_mlir_stream *stream);
CLATCH_API void mgpuMemcpy(void *to, const void *from, size_t bytes, clatch_mlir_stream *stream);
CLATCH_API void mgpuMemset16(void *to, uint16_t value, size_t count, clatch_mlir_stream *stream);
CLATCH_API void mgpuMemset32(void *to, uint32_t value, size_t count, clatch_mlir_stream *stream);

/* Kernels may use the host's own memory while it is registered. */
CLATCH_API void mgpuMemHostRegister(void *address, uint64_t bytes);
CLATCH_API void mgpuMemHostUnregister(void *address);
CLATCH_API void mgpuMemHostRegisterMemRef(int64_t rank, const void *descriptor,
                                          int64_t element_bytes);
CLATCH_API void mgpuMemHostUnregisterMemRef(int64_t rank, const void *descriptor,
                                            int64_t element_bytes);

/* Takes SPIR-V for OpenCL, with 64-bit addresses. */
CLATCH_API clatch_mlir_module *mgpuModuleLoad(const void *spirv, size_t bytes);
/* Always fails: MLIR calls it for assembly, and gives no size. */
CLATCH_API clatch_mlir_module *mgpuModuleLoadJIT(const void *assembly, int optimisation);
CLATCH_API void mgpuModuleUnload(clatch_mlir_module *module);
CLATCH_API clatch_mlir_kernel *mgpuModuleGetFunction(clatch_mlir_module *module, const char *name);

/* The grid counts blocks. `arguments` points to each argument's value. */
CLATCH_API void mgpuLaunchKernel(clatch_mlir_kernel *kernel, size_t grid_x, size_t grid_y,
                                 size_t grid_z, size_t block_x, size_t block_y, size_t block_z,
                                 int32_t local_bytes, clatch_mlir_stream *stream, void **arguments,
                                 void **unused, size_t argument_count);

/* IMEX. */

/* A list of these ends with {NULL, 0}. */
typedef struct clatch_mlir_argument {
    const void *data;
    size_t bytes;
} clatch_mlir_argument;

/* Takes a cl_device_id and a cl_context of the host's. Without a device it takes the context's
 * best, without a context it makes one, and with neither it gives the default stream. */
CLATCH_API clatch_mlir_stream *gpuCreateStream(void *device, void *context);
CLATCH_API void gpuStreamDestroy(clatch_mlir_stream *stream);
CLATCH_API void gpuWait(clatch_mlir_stream *stream);

/* Alignment is a power of two up to 1 GiB. Freeing and copying wait for the stream. */
CLATCH_API void *gpuMemAlloc(clatch_mlir_stream *stream, size_t bytes, size_t alignment,
                             bool is_host_shared);
CLATCH_API void gpuMemFree(clatch_mlir_stream *stream, void *address);
CLATCH_API void gpuMemCopy(clatch_mlir_stream *stream, void *to, const void *from, size_t bytes);

/* As mgpuModuleLoad, mgpuModuleGetFunction and mgpuLaunchKernel, on the stream's device. */
CLATCH_API clatch_mlir_module *gpuModuleLoad(clatch_mlir_stream *stream, const void *spirv,
                                             size_t bytes);
CLATCH_API clatch_mlir_kernel *gpuKernelGet(clatch_mlir_stream *stream, clatch_mlir_module *module,
                                            const char *name);
CLATCH_API void gpuLaunchKernel(clatch_mlir_stream *stream, clatch_mlir_kernel *kernel,
                                size_t grid_x, size_t grid_y, size_t grid_z, size_t block_x,
                                size_t block_y, size_t block_z, size_t local_bytes,
                                const clatch_mlir_argument *arguments);

#endif
