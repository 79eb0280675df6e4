/* ONNX Runtime's function tables, statuses, log and element types. */
#ifndef CLATCH_ONNXRUNTIME_HOST_H
#define CLATCH_ONNXRUNTIME_HOST_H

#include <clatch/clatch.h>

#include <onnxruntime_c_api.h>
#include <stdbool.h>

#define PROVIDER_NAME "ClatchExecutionProvider"

enum {
    /* That of ONNX Runtime 1.24. Later releases keep it, so newer headers change nothing. */
    HOST_API_VERSION = 24,
};

extern const OrtApi *ort;
extern const OrtEpApi *ort_ep;

#define ORT_TRY(call)                      \
    do {                                   \
        OrtStatus *const failure = (call); \
        if (failure)                       \
            return failure;                \
    } while (0)

/* Fills the tables, or says that the host is too old. */
OrtStatus *host_connect(const OrtApiBase *base);

__attribute__((format(printf, 2, 3))) OrtStatus *host_error(OrtErrorCode code, const char *format,
                                                            ...);
OrtStatus *host_out_of_memory(void);

/* NULL for success, or else an error with this thread's last message from Clatch. */
OrtStatus *host_status(clatch_status status);

__attribute__((format(printf, 3, 4))) void host_log(const OrtLogger *logger, OrtLoggingLevel level,
                                                    const char *format, ...);

/* 0 for a type that Clatch lacks. */
clatch_dtype host_dtype(ONNXTensorElementDataType type);

/* A tensor of the host's, whose data is packed and may be on a device. */
struct host_tensor {
    clatch_dtype dtype;
    int rank;
    int64_t shape[CLATCH_MAX_RANK];
    const void *data;
    size_t bytes;
};

OrtStatus *host_describe(const OrtValue *value, struct host_tensor *tensor);

#endif
