/* The ops that allocate, resize or view memory, and touch no element. */
#include "shim.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/resize_native.h>
#include <ATen/ops/set_native.h>
#include <c10/core/DeviceGuard.h>
#include <torch/library.h>

namespace shim
{
namespace
{

using at::IntArrayRef;
using at::Tensor;
using std::optional;

constexpr c10::DispatchKeySet KEYS(c10::DispatchKey::PrivateUse1);

Tensor empty(IntArrayRef shape, optional<at::ScalarType> type, optional<at::Layout> /* layout */,
             optional<at::Device> device, optional<bool> /* pins */,
             optional<at::MemoryFormat> format)
{
    const c10::OptionalDeviceGuard guard(device);
    return at::detail::empty_generic(shape, allocator(), KEYS, c10::dtype_or_default(type), format);
}

Tensor empty_strided(IntArrayRef shape, IntArrayRef strides, optional<at::ScalarType> type,
                     optional<at::Layout> /* layout */, optional<at::Device> device,
                     optional<bool> /* pins */)
{
    const c10::OptionalDeviceGuard guard(device);
    return at::detail::empty_strided_generic(shape, strides, allocator(), KEYS,
                                             c10::dtype_or_default(type));
}

/* The CPU's kernels would grow a storage with memcpy, so they must find it large enough. */
void make_room(const c10::Storage &storage, const Tensor &tensor, int64_t offset, IntArrayRef shape,
               IntArrayRef strides)
{
    at::detail::check_size_nonnegative(shape);
    TORCH_CHECK(offset >= 0, "Tensor: invalid storage offset ", offset);
    const size_t size = tensor.itemsize();
    const size_t bytes = strides.empty()
                             ? at::detail::computeStorageNbytesContiguous(shape, size, offset)
                             : at::detail::computeStorageNbytes(shape, strides, size, offset);
    if (bytes > storage.nbytes() && c10::multiply_integers(shape) > 0)
        resize_storage(storage, bytes);
}

const Tensor &resize(const Tensor &self, IntArrayRef shape, optional<at::MemoryFormat> format)
{
    if (self.sizes() != shape || format)
        make_room(self.storage(), self, self.storage_offset(), shape, {});
    return at::native::resize_(self, shape, format);
}

Tensor &set_storage(Tensor &self, c10::Storage storage, int64_t offset, IntArrayRef shape,
                    IntArrayRef strides)
{
    if (storage.device() == self.device())
        make_room(storage, self, offset, shape, strides);
    return at::native::set_storage_cpu_(self, std::move(storage), offset, shape, strides);
}

void as_on_cpu(const c10::OperatorHandle &handle, torch::jit::Stack *stack)
{
    handle.callBoxedForDispatchKey(c10::DispatchKey::CPU, *stack);
}

} // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library)
{
    library.impl("empty.memory_format", TORCH_FN(empty));
    library.impl("empty_strided", TORCH_FN(empty_strided));
    library.impl("resize_", TORCH_FN(resize));
    library.impl("set_.source_Storage_storage_offset", TORCH_FN(set_storage));
    for (const char *name :
         {"as_strided", "view", "_reshape_alias", "unfold", "view_as_real", "view_as_complex",
          "set_.source_Storage", "set_.source_Tensor", "is_set_to"})
        library.impl(name, torch::CppFunction::makeFromBoxedFunction<as_on_cpu>());
}

} // namespace shim
