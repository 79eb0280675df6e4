/* The current device, and its one stream. Every stream that PyTorch asks for is that one. */
#include "shim.h"

#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <chrono>

namespace shim
{
namespace
{

using c10::Device;
using c10::DeviceIndex;
using c10::Stream;
using Moment = std::chrono::steady_clock::time_point;

struct Devices {
    std::vector<clatch_device *> handles;
    std::vector<at::Generator> generators;
    std::function<void(DeviceIndex)> synchronize;
};

/* Never freed, since PyTorch's threads outlive static objects. */
Devices &devices = *new Devices;
thread_local DeviceIndex current = 0;

struct Guard final : c10::impl::DeviceGuardImplInterface {
    c10::DeviceType type() const override
    {
        return DEVICE_TYPE;
    }
    DeviceIndex deviceCount() const noexcept override
    {
        return static_cast<DeviceIndex>(devices.handles.size());
    }
    Device getDevice() const override
    {
        return {DEVICE_TYPE, current};
    }
    Device exchangeDevice(Device device) const override
    {
        return {DEVICE_TYPE, std::exchange(current, checked_index(device.index()))};
    }
    void setDevice(Device device) const override
    {
        current = checked_index(device.index());
    }
    void uncheckedSetDevice(Device device) const noexcept override
    {
        current = device.index();
    }
    void synchronizeDevice(DeviceIndex index) const override
    {
        devices.synchronize(checked_index(index));
    }

    Stream getStream(Device device) const override
    {
        return Stream(Stream::DEFAULT, {DEVICE_TYPE, checked_index(device.index())});
    }
    Stream getDefaultStream(Device device) const override
    {
        return getStream(device);
    }
    Stream getNewStream(Device device, int /* priority */) const override
    {
        return getStream(device);
    }
    Stream getStreamFromGlobalPool(Device device, bool /* is_urgent */) const override
    {
        return getStream(device);
    }
    Stream exchangeStream(Stream stream) const noexcept override
    {
        return stream;
    }
    void synchronizeStream(const Stream &stream) const override
    {
        synchronizeDevice(stream.device_index());
    }
    bool queryStream(const Stream &stream) const override
    {
        synchronizeStream(stream);
        return true;
    }

    /* Recording an event waits for the device, so every event is complete. */
    void record(void **event, const Stream &stream, DeviceIndex /* index */,
                c10::EventFlag /* flag */) const override
    {
        synchronizeStream(stream);
        delete static_cast<Moment *>(std::exchange(*event, new Moment(Moment::clock::now())));
    }
    void destroyEvent(void *event, DeviceIndex /* index */) const noexcept override
    {
        delete static_cast<Moment *>(event);
    }
    void block(void * /* event */, const Stream & /* stream */) const override
    {
    }
    void synchronizeEvent(void * /* event */) const override
    {
    }
    bool queryEvent(void * /* event */) const override
    {
        return true;
    }
    double elapsedTime(void *start, void *end, DeviceIndex /* index */) const override
    {
        TORCH_CHECK(start && end, "both events must have been recorded");
        const auto elapsed = *static_cast<Moment *>(end) - *static_cast<Moment *>(start);
        return std::chrono::duration<double, std::milli>(elapsed).count();
    }
};

struct Hooks final : at::PrivateUse1HooksInterface {
    bool isBuilt() const override
    {
        return true;
    }
    bool isAvailable() const override
    {
        return true;
    }
    bool hasPrimaryContext(DeviceIndex /* index */) const override
    {
        return true;
    }
    DeviceIndex deviceCount() const override
    {
        return Guard().deviceCount();
    }
    const at::Generator &getDefaultGenerator(DeviceIndex index) const override
    {
        return devices.generators[checked_index(index)];
    }
    at::Generator getNewGenerator(DeviceIndex index) const override
    {
        return new_generator(checked_index(index));
    }
    Device getDeviceFromPtr(void *address) const override
    {
        return device_of_address(address);
    }
    void resizePrivateUse1Bytes(const c10::Storage &storage, size_t bytes) const override
    {
        resize_storage(storage, bytes);
    }
    c10::Allocator *getPinnedMemoryAllocator() const override
    {
        return pinned_allocator();
    }
    bool isPinnedPtr(const void *address) const override
    {
        return is_pinned(address);
    }
};

} // namespace

DeviceIndex checked_index(DeviceIndex index)
{
    const int count = Guard().deviceCount();
    TORCH_CHECK(index < count, "there is no device clatch:", +index,
                "; the last is clatch:", count - 1);
    return index < 0 ? current : index;
}

clatch_device *device_at(DeviceIndex index)
{
    return devices.handles[checked_index(index)];
}

void register_devices(std::vector<clatch_device *> handles,
                      std::function<void(DeviceIndex)> synchronize)
{
    devices.handles = std::move(handles);
    devices.synchronize = std::move(synchronize);
    for (DeviceIndex index = 0; index < Guard().deviceCount(); index++) {
        devices.generators.push_back(new_generator(index));
        devices.generators.back().seed();
    }
    static Hooks *const hooks = new Hooks;
    at::RegisterPrivateUse1HooksInterface(hooks);
    static const Guard *const guard = new Guard;
    static const c10::impl::DeviceGuardImplRegistrar registrar(DEVICE_TYPE, guard);
    register_allocator(devices.handles.size());
}

} // namespace shim
