/* The shim's functions for Python. Handles are the capsules of clatch._native. */
#include "shim.h"

#include <ATen/Context.h>
#include <torch/csrc/utils/pybind.h>

#include <pybind11/functional.h>
#include <pybind11/stl.h>

namespace shim
{
namespace
{

constexpr const char *TENSOR = "clatch.tensor";

template <typename Object> Object *inside(py::handle capsule, const char *name)
{
    void *object = PyCapsule_GetPointer(capsule.ptr(), name);
    if (!object)
        throw py::error_already_set();
    return static_cast<Object *>(object);
}

void start(const std::vector<py::object> &capsules,
           std::function<void(c10::DeviceIndex)> synchronize)
{
    std::vector<clatch_device *> handles(capsules.size());
    for (size_t at = 0; at < handles.size(); at++)
        handles[at] = inside<clatch_device>(capsules[at], "clatch.device");
    register_devices(std::move(handles), std::move(synchronize));
}

py::capsule handle(const at::Tensor &tensor)
{
    TORCH_CHECK(tensor.device().type() == DEVICE_TYPE,
                "Expected all tensors to be on the same device, but found clatch and ",
                tensor.device());
    /* PyTorch hands its lazily conjugated or negated tensors to products as they are. */
    const bool is_lazy = tensor.is_conj() || tensor.is_neg();
    return py::capsule{view_of(is_lazy ? tensor.resolve_conj().resolve_neg() : tensor), TENSOR,
                       [](PyObject *capsule) {
                           clatch_tensor_release(
                               static_cast<clatch_tensor *>(PyCapsule_GetPointer(capsule, TENSOR)));
                       }};
}

} // namespace
} // namespace shim

PYBIND11_MODULE(clatch_torch_shim, module)
{
    using namespace shim;
    module.def("start", start);
    module.def("handle", handle);
    module.def("adopt", [](py::handle capsule, c10::DeviceIndex index) {
        return adopt(inside<clatch_tensor>(capsule, TENSOR), index);
    });
    module.def("allocate_for_recording", [](py::handle stream) {
        allocate_for_recording(stream.is_none() ? nullptr
                                                : inside<clatch_stream>(stream, "clatch.stream"));
    });
    module.def("default_generator", [](c10::DeviceIndex index) {
        return at::globalContext().defaultGenerator({DEVICE_TYPE, index});
    });
    module.def("take_draws", take_draws);
}
