#include "overrides.h"

static void try_names(struct model *model, OrtSessionOptions *options, const OrtValue *any_tensor)
{
    for (struct value *value = model->values; value; value = value->next) {
        if (value->producer)
            continue;
        OrtStatus *refusal = ort->AddInitializer(options, value->name, any_tensor);
        value->is_overridden = refusal;
        ort->ReleaseStatus(refusal);
    }
}

OrtStatus *mark_overrides(struct model *model, const OrtSessionOptions *options)
{
    OrtMemoryInfo *memory;
    ORT_TRY(ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &memory));
    float element = 0;
    OrtValue *any_tensor = NULL;
    OrtSessionOptions *copy = NULL;
    OrtStatus *status =
        ort->CreateTensorWithDataAsOrtValue(memory, &element, sizeof element, NULL, 0,
                                            ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT, &any_tensor);
    if (!status && !(status = ort->CloneSessionOptions(options, &copy)))
        try_names(model, copy, any_tensor);
    ort->ReleaseSessionOptions(copy);
    ort->ReleaseValue(any_tensor);
    ort->ReleaseMemoryInfo(memory);
    return status;
}
