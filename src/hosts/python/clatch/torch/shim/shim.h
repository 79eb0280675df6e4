/* What PyTorch lets only C++ give a device: an allocator, a guard, generators and autocast. It is
 * compiled against the user's PyTorch, and translates no op. */
#pragma once

#include <ATen/core/Generator.h>
#include <ATen/core/Tensor.h>

#include <functional>
#include <vector>

#include <clatch/clatch.h>

namespace shim
{

constexpr c10::DeviceType DEVICE_TYPE = c10::DeviceType::PrivateUse1;

/* device.cpp */
void register_devices(std::vector<clatch_device *> handles,
                      std::function<void(c10::DeviceIndex)> synchronize);
/* A negative index means the thread's current device. */
c10::DeviceIndex checked_index(c10::DeviceIndex index);
clatch_device *device_at(c10::DeviceIndex index);

/* memory.cpp */
void register_allocator(size_t device_count);
c10::Allocator *allocator();
void resize_storage(const c10::Storage &storage, size_t bytes);
c10::Device device_of_address(const void *address);
/* Until it is reset to NULL, this thread's allocations are temporaries of that stream's graph. */
void allocate_for_recording(clatch_stream *stream);
/* A view of the tensor's memory, which the caller releases. */
clatch_tensor *view_of(const at::Tensor &tensor);
/* The reverse, for a tensor with no negative stride. The two share their memory. */
at::Tensor adopt(const clatch_tensor *tensor, c10::DeviceIndex index);

/* pinned.cpp */
c10::Allocator *pinned_allocator();
bool is_pinned(const void *address);

/* generator.cpp */
at::Generator new_generator(c10::DeviceIndex index);
/* The seed and the number of the first of `count` draws, which are then used up. */
std::pair<uint64_t, uint64_t> take_draws(at::Generator generator, uint64_t count);

} // namespace shim
