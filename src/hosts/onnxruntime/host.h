/* ONNX Runtime's function tables, statuses, log and element types. */
#pragma once

#include "base/error.h"
#include "base/numbers.h"

#include <clatch/clatch.h>

#include <stdbool.h>

#ifdef HAVE_ONNXRUNTIME_HEADERS
#include <onnxruntime_c_api.h>
#else
#include "abi.h"
#endif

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

#define host_error(code, ...) ort->CreateStatus((code), MESSAGE(__VA_ARGS__))
OrtStatus *host_out_of_memory(void);

#define ORT_REQUIRE_MEMORY(pointer)      \
    do {                                 \
        if (!(pointer))                  \
            return host_out_of_memory(); \
    } while (0)

/* NULL for success, or else an error with this thread's last message from Clatch. */
OrtStatus *host_status(clatch_status status);

void host_log_text(const OrtLogger *logger, OrtLoggingLevel level, const char *text);
#define host_log(logger, level, ...) host_log_text((logger), (level), MESSAGE(__VA_ARGS__))

/* 0 for a type that Clatch lacks. Integers of 4 bits count as those of 8. */
clatch_dtype host_dtype(ONNXTensorElementDataType type);
bool host_has_nibbles(ONNXTensorElementDataType type);

/* A tensor of the host's, whose data is packed and may be on a device. One of 4-bit elements is
 * described as its bytes. */
struct host_tensor {
    clatch_dtype dtype;
    int rank;
    int64_t shape[CLATCH_MAX_RANK];
    const void *data;
    size_t bytes;
};

OrtStatus *host_describe(const OrtValue *value, struct host_tensor *tensor);

/* As bytes, so that tensors of any type and rank can be moved. */
OrtStatus *host_describe_bytes(const OrtValue *value, struct host_tensor *tensor);
