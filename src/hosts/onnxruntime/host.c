#include "host.h"

enum {
    /* The oldest API, which is enough to make a status. */
    FIRST_API_VERSION = 1,
};

const OrtApi *ort;
const OrtEpApi *ort_ep;

OrtStatus *host_connect(const OrtApiBase *base)
{
    const OrtApi *api = base->GetApi(HOST_API_VERSION);
    if (!api)
        return base->GetApi(FIRST_API_VERSION)
            ->CreateStatus(ORT_EP_FAIL, "Clatch needs ONNX Runtime 1.24 or later");
    ort = api;
    ort_ep = api->GetEpApi();
    return NULL;
}

OrtStatus *host_out_of_memory(void)
{
    return host_error(ORT_FAIL, "Clatch: the host is out of memory");
}

/* Not ORT_EP_FAIL, on which Python quietly moves the whole session to the CPU provider. */
OrtStatus *host_status(clatch_status status)
{
    return status == CLATCH_OK ? NULL : host_error(ORT_FAIL, "Clatch: %s", clatch_last_error());
}

void host_log_text(const OrtLogger *logger, OrtLoggingLevel level, const char *text)
{
    ort->ReleaseStatus(
        ort->Logger_LogMessage(logger, level, text, ORT_TSTR("clatch"), 0, PROVIDER_NAME));
}

clatch_dtype host_dtype(ONNXTensorElementDataType type)
{
    static const clatch_dtype dtypes[] = {
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL] = CLATCH_BOOL,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8] = CLATCH_I8,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16] = CLATCH_I16,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32] = CLATCH_I32,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64] = CLATCH_I64,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8] = CLATCH_U8,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16] = CLATCH_U16,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32] = CLATCH_U32,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64] = CLATCH_U64,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16] = CLATCH_F16,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16] = CLATCH_BF16,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT] = CLATCH_F32,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE] = CLATCH_F64,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4] = CLATCH_I8,
        [ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4] = CLATCH_U8,
    };
    return (size_t)type < COUNT_OF(dtypes) ? dtypes[type] : (clatch_dtype)0;
}

bool host_has_nibbles(ONNXTensorElementDataType type)
{
    return type == ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4 ||
           type == ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4;
}

OrtStatus *host_describe_bytes(const OrtValue *value, struct host_tensor *tensor)
{
    *tensor = (struct host_tensor){.dtype = CLATCH_U8, .rank = 1};
    ORT_TRY(ort->GetTensorSizeInBytes(value, &tensor->bytes));
    tensor->shape[0] = (int64_t)tensor->bytes;
    return ort->GetTensorData(value, &tensor->data);
}

OrtStatus *host_describe(const OrtValue *value, struct host_tensor *tensor)
{
    ONNXTensorElementDataType type;
    const int64_t *shape;
    size_t rank;
    ORT_TRY(host_describe_bytes(value, tensor));
    ORT_TRY(ort->GetTensorElementTypeAndShapeDataReference(value, &type, &shape, &rank));
    if (host_has_nibbles(type))
        return NULL;
    if (rank > CLATCH_MAX_RANK)
        return host_error(ORT_NOT_IMPLEMENTED, "Clatch: a tensor has %zu axes, and the limit is %d",
                          rank, CLATCH_MAX_RANK);
    tensor->dtype = host_dtype(type);
    tensor->rank = (int)rank;
    for (size_t axis = 0; axis < rank; axis++)
        tensor->shape[axis] = shape[axis];
    return NULL;
}
