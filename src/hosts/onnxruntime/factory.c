/* The library's entry points, and the one device that it offers the host. */
#include "engine.h"
#include "memory.h"
#include "provider.h"
#include "transfer.h"

#include <stdlib.h>

CLATCH_API OrtStatus *CreateEpFactories(const char *name, const OrtApiBase *base,
                                        const OrtLogger *logger, OrtEpFactory **factories,
                                        size_t capacity, size_t *count);
CLATCH_API OrtStatus *ReleaseEpFactory(OrtEpFactory *factory);

/* Like the engine, the first two last as long as the process. */
static OrtHardwareDevice *hardware;
static OrtMemoryInfo *memory_info;
static const OrtLogger *default_logger;

static const char *get_name(const OrtEpFactory *factory)
{
    (void)factory;
    return PROVIDER_NAME;
}

static const char *get_vendor(const OrtEpFactory *factory)
{
    (void)factory;
    return "Clatch";
}

static uint32_t get_vendor_id(const OrtEpFactory *factory)
{
    (void)factory;
    return MEMORY_VENDOR;
}

static const char *get_version(const OrtEpFactory *factory)
{
    (void)factory;
    return clatch_version();
}

/* The chosen device. Where that is the CPU, the best OpenCL one, which a session may ask for. */
static clatch_device *offered_device(void)
{
    clatch_device *device = clatch_context_default_device(engine_context());
    if (device == engine_cpu() &&
        clatch_context_find_device(engine_context(), "opencl", &device) != CLATCH_OK)
        return NULL;
    return device;
}

static OrtHardwareDeviceType hardware_type(clatch_device_type type)
{
    if (type == CLATCH_DEVICE_CPU)
        return OrtHardwareDeviceType_CPU;
    return type == CLATCH_DEVICE_ACCELERATOR ? OrtHardwareDeviceType_NPU
                                             : OrtHardwareDeviceType_GPU;
}

static OrtStatus *offer(OrtEpFactory *factory, const clatch_device_info *info,
                        OrtEpDevice **offered)
{
    if (!hardware)
        ORT_TRY(ort_ep->CreateHardwareDevice(hardware_type(info->type), MEMORY_VENDOR, 0,
                                             info->vendor, NULL, &hardware));
    if (!memory_info)
        ORT_TRY(ort->CreateMemoryInfo_V2("Clatch", OrtMemoryInfoDeviceType_GPU, MEMORY_VENDOR, 0,
                                         OrtDeviceMemoryType_DEFAULT, 0, OrtDeviceAllocator,
                                         &memory_info));
    OrtKeyValuePairs *metadata;
    ort->CreateKeyValuePairs(&metadata);
    ort->AddKeyValuePair(metadata, "id", info->id);
    ort->AddKeyValuePair(metadata, "name", info->name);
    clatch_device *device;
    if (engine_default_device(&device) != CLATCH_OK)
        ort->AddKeyValuePair(metadata, "no_default_device", clatch_last_error());
    OrtStatus *status = ort_ep->CreateEpDevice(factory, hardware, metadata, NULL, offered);
    ort->ReleaseKeyValuePairs(metadata);
    if (!status && (status = ort_ep->EpDevice_AddAllocatorInfo(*offered, memory_info)))
        ort_ep->ReleaseEpDevice(*offered);
    return status;
}

static OrtStatus *get_devices(OrtEpFactory *factory, const OrtHardwareDevice *const *found,
                              size_t found_count, OrtEpDevice **offered, size_t capacity,
                              size_t *count)
{
    (void)found;
    (void)found_count;
    *count = 0;
    const clatch_device *device = offered_device();
    if (!device) {
        const char *reason = clatch_context_fallback_reason(engine_context());
        host_log(default_logger, reason ? ORT_LOGGING_LEVEL_WARNING : ORT_LOGGING_LEVEL_INFO,
                 "Clatch offers no device: %s", reason ? reason : "CLATCH_DEVICE names the CPU");
    } else if (capacity) {
        ORT_TRY(offer(factory, clatch_device_get_info(device), offered));
        *count = 1;
    }
    return NULL;
}

static OrtStatus *create_provider(OrtEpFactory *factory, const OrtHardwareDevice *const *devices,
                                  const OrtKeyValuePairs *const *metadata, size_t device_count,
                                  const OrtSessionOptions *options, const OrtLogger *logger,
                                  OrtEp **provider)
{
    (void)factory;
    (void)devices;
    (void)metadata;
    (void)device_count;
    return provider_create(options, logger, provider);
}

static OrtStatus *create_allocator(OrtEpFactory *factory, const OrtMemoryInfo *info,
                                   const OrtKeyValuePairs *options, OrtAllocator **allocator)
{
    (void)factory;
    (void)info;
    (void)options;
    *allocator = allocator_create(offered_device(), memory_info, NULL);
    return *allocator ? NULL : host_out_of_memory();
}

static void release_allocator(OrtEpFactory *factory, OrtAllocator *allocator)
{
    (void)factory;
    free(allocator);
}

static OrtStatus *create_transfer(OrtEpFactory *factory, OrtDataTransferImpl **table)
{
    (void)factory;
    *table = &transfer_table;
    return NULL;
}

static bool is_stream_aware(const OrtEpFactory *factory)
{
    (void)factory;
    return false;
}

static OrtEpFactory factory_table = {
    .ort_version_supported = HOST_API_VERSION,
    .GetName = get_name,
    .GetVendor = get_vendor,
    .GetVendorId = get_vendor_id,
    .GetVersion = get_version,
    .GetSupportedDevices = get_devices,
    .CreateEp = create_provider,
    .ReleaseEp = provider_release,
    .CreateAllocator = create_allocator,
    .ReleaseAllocator = release_allocator,
    .CreateDataTransfer = create_transfer,
    .IsStreamAware = is_stream_aware,
};

OrtStatus *CreateEpFactories(const char *name, const OrtApiBase *base, const OrtLogger *logger,
                             OrtEpFactory **factories, size_t capacity, size_t *count)
{
    (void)name;
    *count = 0;
    ORT_TRY(host_connect(base));
    ORT_TRY(engine_start());
    default_logger = logger;
    if (capacity)
        factories[(*count)++] = &factory_table;
    return NULL;
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *factory)
{
    (void)factory;
    return NULL;
}
