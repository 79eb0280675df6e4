/* The part of ONNX Runtime's binary interface that the adapter relies on, so that it builds without
 * ONNX Runtime. It is that of 1.24, which later releases only add to. With --with-onnxruntime, the
 * host's own headers take this one's place. tests/hosts/onnxruntime/compare_abi.py holds every
 * declaration here against them.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The characters of paths. */
#ifdef _WIN32
typedef wchar_t path_character;
#define ORT_TSTR(text) L##text
#else
typedef char path_character;
#define ORT_TSTR(text) text
#endif

typedef enum {
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED = 0,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT = 1,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8 = 2,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8 = 3,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16 = 4,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16 = 5,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32 = 6,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64 = 7,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL = 9,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16 = 10,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE = 11,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32 = 12,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64 = 13,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16 = 16,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4 = 21,
    ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4 = 22,
} ONNXTensorElementDataType;

typedef enum {
    ONNX_TYPE_UNKNOWN = 0,
    ONNX_TYPE_TENSOR = 1,
} ONNXType;

typedef enum {
    ORT_OP_ATTR_UNDEFINED = 0,
    ORT_OP_ATTR_INT = 1,
    ORT_OP_ATTR_INTS = 2,
    ORT_OP_ATTR_FLOAT = 3,
    ORT_OP_ATTR_FLOATS = 4,
    ORT_OP_ATTR_STRING = 5,
    ORT_OP_ATTR_STRINGS = 6,
    ORT_OP_ATTR_TENSOR = 8,
} OrtOpAttrType;

typedef enum {
    ORT_FAIL = 1,
    ORT_INVALID_ARGUMENT = 2,
    ORT_NOT_IMPLEMENTED = 9,
    ORT_EP_FAIL = 11,
} OrtErrorCode;

typedef enum {
    ORT_LOGGING_LEVEL_VERBOSE = 0,
    ORT_LOGGING_LEVEL_INFO = 1,
    ORT_LOGGING_LEVEL_WARNING = 2,
} OrtLoggingLevel;

typedef enum {
    OrtHardwareDeviceType_CPU = 0,
    OrtHardwareDeviceType_GPU = 1,
    OrtHardwareDeviceType_NPU = 2,
} OrtHardwareDeviceType;

typedef enum {
    OrtMemoryInfoDeviceType_CPU = 0,
    OrtMemoryInfoDeviceType_GPU = 1,
} OrtMemoryInfoDeviceType;

typedef enum {
    OrtDeviceMemoryType_DEFAULT = 0,
} OrtDeviceMemoryType;

typedef enum {
    OrtDeviceAllocator = 0,
} OrtAllocatorType;

typedef enum {
    OrtMemTypeDefault = 0,
} OrtMemType;

typedef struct OrtEpDevice OrtEpDevice;
typedef struct OrtEpGraphSupportInfo OrtEpGraphSupportInfo;
typedef struct OrtGraph OrtGraph;
typedef struct OrtHardwareDevice OrtHardwareDevice;
typedef struct OrtKernelContext OrtKernelContext;
typedef struct OrtKeyValuePairs OrtKeyValuePairs;
typedef struct OrtLogger OrtLogger;
typedef struct OrtMemoryDevice OrtMemoryDevice;
typedef struct OrtMemoryInfo OrtMemoryInfo;
typedef struct OrtNode OrtNode;
typedef struct OrtNodeComputeContext OrtNodeComputeContext;
typedef struct OrtOpAttr OrtOpAttr;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtStatus OrtStatus;
typedef struct OrtSyncStream OrtSyncStream;
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtTypeInfo OrtTypeInfo;
typedef struct OrtValue OrtValue;
typedef struct OrtValueInfo OrtValueInfo;

/* What the adapter fills in. The host reads each to its end, and skips the functions left NULL. */

typedef struct OrtAllocator OrtAllocator;
struct OrtAllocator {
    uint32_t version;
    void *(*Alloc)(OrtAllocator *, size_t bytes);
    void (*Free)(OrtAllocator *, void *address);
    const OrtMemoryInfo *(*Info)(const OrtAllocator *);
    void *(*Reserve)(OrtAllocator *, size_t bytes);
    void *unused[2];
};

typedef struct OrtDataTransferImpl OrtDataTransferImpl;
struct OrtDataTransferImpl {
    uint32_t ort_version_supported;
    void (*Release)(OrtDataTransferImpl *);
    bool (*CanCopy)(const OrtDataTransferImpl *, const OrtMemoryDevice *from,
                    const OrtMemoryDevice *to);
    OrtStatus *(*CopyTensors)(OrtDataTransferImpl *, const OrtValue **from, OrtValue **to,
                              OrtSyncStream **, size_t count);
};

typedef struct OrtNodeFusionOptions OrtNodeFusionOptions;
struct OrtNodeFusionOptions {
    uint32_t ort_version_supported;
    bool drop_constant_initializers;
};

typedef struct OrtNodeComputeInfo OrtNodeComputeInfo;
struct OrtNodeComputeInfo {
    uint32_t ort_version_supported;
    OrtStatus *(*CreateState)(OrtNodeComputeInfo *, OrtNodeComputeContext *, void **state);
    OrtStatus *(*Compute)(OrtNodeComputeInfo *, void *state, OrtKernelContext *);
    void (*ReleaseState)(OrtNodeComputeInfo *, void *state);
};

typedef struct OrtEp OrtEp;
struct OrtEp {
    uint32_t ort_version_supported;
    const char *(*GetName)(const OrtEp *);
    OrtStatus *(*GetCapability)(OrtEp *, const OrtGraph *, OrtEpGraphSupportInfo *);
    OrtStatus *(*Compile)(OrtEp *, const OrtGraph **, const OrtNode **fused, size_t count,
                          OrtNodeComputeInfo **made, OrtNode **context_nodes);
    void (*ReleaseNodeComputeInfos)(OrtEp *, OrtNodeComputeInfo **, size_t count);
    void *unused_before_allocator[5];
    OrtStatus *(*CreateAllocator)(OrtEp *, const OrtMemoryInfo *, OrtAllocator **made);
    void *unused[4];
};

typedef struct OrtEpFactory OrtEpFactory;
struct OrtEpFactory {
    uint32_t ort_version_supported;
    const char *(*GetName)(const OrtEpFactory *);
    const char *(*GetVendor)(const OrtEpFactory *);
    OrtStatus *(*GetSupportedDevices)(OrtEpFactory *, const OrtHardwareDevice *const *found,
                                      size_t found_count, OrtEpDevice **offered, size_t capacity,
                                      size_t *count);
    OrtStatus *(*CreateEp)(OrtEpFactory *, const OrtHardwareDevice *const *,
                           const OrtKeyValuePairs *const *metadata, size_t count,
                           const OrtSessionOptions *, const OrtLogger *, OrtEp **made);
    void (*ReleaseEp)(OrtEpFactory *, OrtEp *);
    uint32_t (*GetVendorId)(const OrtEpFactory *);
    const char *(*GetVersion)(const OrtEpFactory *);
    void *unused_before_allocator;
    OrtStatus *(*CreateAllocator)(OrtEpFactory *, const OrtMemoryInfo *,
                                  const OrtKeyValuePairs *options, OrtAllocator **made);
    void (*ReleaseAllocator)(OrtEpFactory *, OrtAllocator *);
    OrtStatus *(*CreateDataTransfer)(OrtEpFactory *, OrtDataTransferImpl **made);
    bool (*IsStreamAware)(const OrtEpFactory *);
    void *unused[5];
};

/* The host's tables of functions, of which the adapter calls few. Each is a union of structs that
 * put one function in its slot. Parameters are named where their types do not say enough. */

#define AT(slot, result, name, ...)                                           \
    struct {                                                                  \
        void *before_##name[slot];                                            \
        result (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */ \
    }
#define FALLIBLE_AT(slot, name, ...) AT(slot, OrtStatus *, name, __VA_ARGS__)

typedef union OrtEpApi OrtEpApi;
union OrtEpApi {
    OrtStatus *(*CreateEpDevice)(OrtEpFactory *, const OrtHardwareDevice *,
                                 const OrtKeyValuePairs *metadata, const OrtKeyValuePairs *options,
                                 OrtEpDevice **);
    AT(1, void, ReleaseEpDevice, OrtEpDevice *);
    FALLIBLE_AT(2, EpGraphSupportInfo_AddNodesToFuse, OrtEpGraphSupportInfo *,
                const OrtNode *const *, size_t count, const OrtNodeFusionOptions *);
    FALLIBLE_AT(5, EpDevice_AddAllocatorInfo, OrtEpDevice *, const OrtMemoryInfo *);
    AT(9, OrtMemoryInfoDeviceType, MemoryDevice_GetDeviceType, const OrtMemoryDevice *);
    AT(11, uint32_t, MemoryDevice_GetVendorId, const OrtMemoryDevice *);
    FALLIBLE_AT(16, CreateHardwareDevice, OrtHardwareDeviceType, uint32_t vendor, uint32_t device,
                const char *vendor_name, const OrtKeyValuePairs *metadata, OrtHardwareDevice **);
};

typedef union OrtApi OrtApi;
union OrtApi {
    OrtStatus *(*CreateStatus)(OrtErrorCode, const char *message);
    FALLIBLE_AT(12, CloneSessionOptions, const OrtSessionOptions *, OrtSessionOptions **);
    FALLIBLE_AT(49, CreateTensorWithDataAsOrtValue, const OrtMemoryInfo *, void *data, size_t bytes,
                const int64_t *shape, size_t rank, ONNXTensorElementDataType, OrtValue **);
    FALLIBLE_AT(55, CastTypeInfoToTensorInfo, const OrtTypeInfo *,
                const OrtTensorTypeAndShapeInfo **);
    FALLIBLE_AT(56, GetOnnxTypeFromTypeInfo, const OrtTypeInfo *, ONNXType *);
    FALLIBLE_AT(60, GetTensorElementType, const OrtTensorTypeAndShapeInfo *,
                ONNXTensorElementDataType *);
    FALLIBLE_AT(61, GetDimensionsCount, const OrtTensorTypeAndShapeInfo *, size_t *);
    FALLIBLE_AT(62, GetDimensions, const OrtTensorTypeAndShapeInfo *, int64_t *, size_t rank);
    FALLIBLE_AT(69, CreateCpuMemoryInfo, OrtAllocatorType, OrtMemType, OrtMemoryInfo **);
    FALLIBLE_AT(90, KernelContext_GetInput, const OrtKernelContext *, size_t, const OrtValue **);
    FALLIBLE_AT(91, KernelContext_GetOutput, OrtKernelContext *, size_t, const int64_t *shape,
                size_t rank, OrtValue **);
    AT(93, void, ReleaseStatus, OrtStatus *);
    AT(94, void, ReleaseMemoryInfo, OrtMemoryInfo *);
    AT(96, void, ReleaseValue, OrtValue *);
    AT(100, void, ReleaseSessionOptions, OrtSessionOptions *);
    FALLIBLE_AT(150, AddInitializer, OrtSessionOptions *, const char *name, const OrtValue *);
    FALLIBLE_AT(247, Logger_LogMessage, const OrtLogger *, OrtLoggingLevel, const char *text,
                const path_character *file, int line, const char *function);
    FALLIBLE_AT(272, ReadOpAttr, const OrtOpAttr *, OrtOpAttrType, void *, size_t capacity,
                size_t *bytes);
    FALLIBLE_AT(289, GetValueInfoName, const OrtValueInfo *, const char **);
    FALLIBLE_AT(290, GetValueInfoTypeInfo, const OrtValueInfo *, const OrtTypeInfo **);
    AT(295, void, CreateKeyValuePairs, OrtKeyValuePairs **);
    AT(296, void, AddKeyValuePair, OrtKeyValuePairs *, const char *key, const char *value);
    AT(297, const char *, GetKeyValue, const OrtKeyValuePairs *, const char *key);
    AT(298, void, GetKeyValuePairs, const OrtKeyValuePairs *, const char *const **keys,
       const char *const **values, size_t *count);
    AT(300, void, ReleaseKeyValuePairs, OrtKeyValuePairs *);
    AT(317, const OrtEpApi *, GetEpApi, void);
    FALLIBLE_AT(318, GetTensorSizeInBytes, const OrtValue *, size_t *);
    FALLIBLE_AT(320, CreateMemoryInfo_V2, const char *name, OrtMemoryInfoDeviceType,
                uint32_t vendor, int32_t device, OrtDeviceMemoryType, size_t alignment,
                OrtAllocatorType, OrtMemoryInfo **);
    FALLIBLE_AT(326, ValueInfo_GetInitializerValue, const OrtValueInfo *, const OrtValue **);
    FALLIBLE_AT(330, ValueInfo_IsGraphOutput, const OrtValueInfo *, bool *);
    FALLIBLE_AT(331, ValueInfo_IsConstantInitializer, const OrtValueInfo *, bool *);
    FALLIBLE_AT(333, Graph_GetName, const OrtGraph *, const char **);
    FALLIBLE_AT(344, Graph_GetNumNodes, const OrtGraph *, size_t *);
    FALLIBLE_AT(345, Graph_GetNodes, const OrtGraph *, const OrtNode **, size_t count);
    FALLIBLE_AT(346, Graph_GetParentNode, const OrtGraph *, const OrtNode **);
    FALLIBLE_AT(349, Node_GetName, const OrtNode *, const char **);
    FALLIBLE_AT(350, Node_GetOperatorType, const OrtNode *, const char **);
    FALLIBLE_AT(351, Node_GetDomain, const OrtNode *, const char **);
    FALLIBLE_AT(352, Node_GetSinceVersion, const OrtNode *, int *);
    FALLIBLE_AT(353, Node_GetNumInputs, const OrtNode *, size_t *);
    FALLIBLE_AT(354, Node_GetInputs, const OrtNode *, const OrtValueInfo **, size_t count);
    FALLIBLE_AT(355, Node_GetNumOutputs, const OrtNode *, size_t *);
    FALLIBLE_AT(356, Node_GetOutputs, const OrtNode *, const OrtValueInfo **, size_t count);
    FALLIBLE_AT(357, Node_GetNumImplicitInputs, const OrtNode *, size_t *);
    FALLIBLE_AT(358, Node_GetImplicitInputs, const OrtNode *, const OrtValueInfo **, size_t count);
    FALLIBLE_AT(359, Node_GetNumAttributes, const OrtNode *, size_t *);
    FALLIBLE_AT(360, Node_GetAttributes, const OrtNode *, const OrtOpAttr **, size_t count);
    FALLIBLE_AT(362, OpAttr_GetTensorAttributeAsOrtValue, const OrtOpAttr *, OrtValue **);
    FALLIBLE_AT(363, OpAttr_GetType, const OrtOpAttr *, OrtOpAttrType *);
    FALLIBLE_AT(364, OpAttr_GetName, const OrtOpAttr *, const char **);
    FALLIBLE_AT(368, Node_GetEpName, const OrtNode *, const char **);
    FALLIBLE_AT(378, GetTensorData, const OrtValue *, const void **);
    FALLIBLE_AT(379, GetSessionOptionsConfigEntries, const OrtSessionOptions *,
                OrtKeyValuePairs **);
    AT(390, bool, TensorTypeAndShape_HasShape, const OrtTensorTypeAndShapeInfo *);
    FALLIBLE_AT(414, GetTensorElementTypeAndShapeDataReference, const OrtValue *,
                ONNXTensorElementDataType *, const int64_t **shape, size_t *rank);
};

#undef AT
#undef FALLIBLE_AT

typedef union OrtApiBase OrtApiBase;
union OrtApiBase {
    const OrtApi *(*GetApi)(uint32_t version);
};
