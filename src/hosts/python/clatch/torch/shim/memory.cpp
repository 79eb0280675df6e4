/* PyTorch knows memory by its address, and an OpenCL buffer has none. So each block gets a range of
 * addresses that no process can map, and pointers into it lead back to the block. */
#include "shim.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/from_blob.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/DeviceGuard.h>

#include <map>
#include <pthread.h>

namespace shim
{
namespace
{

using c10::ScalarType;
using c10::CachingDeviceAllocator::DeviceStats;

constexpr uintptr_t FIRST_ADDRESS = uintptr_t(1) << 55, END_ADDRESS = 2 * FIRST_ADDRESS;
constexpr uintptr_t ALIGNMENT = 512;

constexpr std::pair<ScalarType, clatch_dtype> TYPES[] = {
    {ScalarType::Float, CLATCH_F32},         {ScalarType::BFloat16, CLATCH_BF16},
    {ScalarType::Half, CLATCH_F16},          {ScalarType::Long, CLATCH_I64},
    {ScalarType::Bool, CLATCH_BOOL},         {ScalarType::Int, CLATCH_I32},
    {ScalarType::Double, CLATCH_F64},        {ScalarType::Byte, CLATCH_U8},
    {ScalarType::Char, CLATCH_I8},           {ScalarType::Short, CLATCH_I16},
    {ScalarType::UInt16, CLATCH_U16},        {ScalarType::UInt32, CLATCH_U32},
    {ScalarType::UInt64, CLATCH_U64},        {ScalarType::ComplexFloat, CLATCH_C64},
    {ScalarType::ComplexDouble, CLATCH_C128}};

struct Block {
    clatch_tensor *bytes;
    size_t size;
    c10::DeviceIndex device;
    bool is_temporary;
};

/* It also covers the calls into Clatch, so that a fork never finds the pool's lock taken. */
std::mutex &mutex = *new std::mutex;
auto &blocks = *new std::map<uintptr_t, Block>;
auto &statistics = *new std::vector<DeviceStats>;
uintptr_t next_address = FIRST_ADDRESS;
thread_local clatch_stream *recording;

void check(clatch_status status)
{
    TORCH_CHECK_WITH(OutOfMemoryError, status != CLATCH_ERROR_OUT_OF_MEMORY, clatch_last_error());
    TORCH_CHECK(status == CLATCH_OK, clatch_last_error());
}

uintptr_t room_for(size_t size)
{
    return (size / ALIGNMENT + 1) * ALIGNMENT;
}

/* The next gap that is wide enough. The search goes round. */
uintptr_t free_address(size_t size)
{
    for (;;) {
        if (next_address + room_for(size) > END_ADDRESS)
            next_address = FIRST_ADDRESS;
        const auto following = blocks.lower_bound(next_address);
        if (following == blocks.end() || following->first >= next_address + room_for(size))
            return std::exchange(next_address, next_address + room_for(size));
        next_address = following->first + room_for(following->second.size);
    }
}

const std::pair<const uintptr_t, Block> &block_at(const void *pointer)
{
    const auto address = reinterpret_cast<uintptr_t>(pointer);
    auto found = blocks.upper_bound(address);
    const bool is_inside =
        found != blocks.begin() && (--found, address - found->first < found->second.size);
    TORCH_CHECK(is_inside, "the tensor's memory was not allocated on a clatch device");
    return *found;
}

void free_block(void *address)
{
    const std::lock_guard<std::mutex> lock(mutex);
    const Block block = blocks.extract(reinterpret_cast<uintptr_t>(address)).mapped();
    if (!block.is_temporary)
        statistics[block.device].allocated_bytes[0].decrease(block.size);
    clatch_tensor_release(block.bytes);
}

/* `make` gives the block's bytes, as a vector of that length. */
template <typename Make> c10::DataPtr add_block(size_t size, c10::DeviceIndex index, Make make)
{
    const c10::Device device(DEVICE_TYPE, index);
    if (size == 0)
        return {nullptr, device};
    TORCH_CHECK_WITH(OutOfMemoryError, size < FIRST_ADDRESS / 2, size, " bytes are too many");
    const std::lock_guard<std::mutex> lock(mutex);
    Block block = {nullptr, size, index, recording != nullptr};
    const auto length = static_cast<int64_t>(size);
    check(make(&length, &block.bytes));
    const uintptr_t address = free_address(size);
    blocks.emplace(address, block);
    if (!block.is_temporary)
        statistics[index].allocated_bytes[0].increase(size);
    void *pointer = reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr)
    return {pointer, pointer, free_block, device};
}

struct Allocator final : c10::DeviceAllocator {
    c10::DataPtr allocate(size_t size) override
    {
        const c10::DeviceIndex index = checked_index(-1);
        return add_block(size, index, [&](const int64_t *length, clatch_tensor **bytes) {
            if (recording && clatch_stream_device(recording) == device_at(index))
                return clatch_graph_temporary(recording, CLATCH_U8, 1, length, bytes);
            return clatch_tensor_create(device_at(index), CLATCH_U8, 1, length, bytes);
        });
    }
    void copy_data(void *to, const void *from, size_t size) const override
    {
        const auto bytes_at = [&](const void *address) {
            return at::from_blob(const_cast<void *>(address), {static_cast<int64_t>(size)},
                                 at::dtype(at::kByte).device(device_of_address(address)));
        };
        if (size)
            bytes_at(to).copy_(bytes_at(from));
    }
    bool initialized() override
    {
        return true;
    }
    void emptyCache(c10::MempoolId_t /* pool */) override
    {
        const std::lock_guard<std::mutex> lock(mutex);
        check(clatch_device_trim(device_at(-1)));
    }
    void recordStream(const c10::DataPtr & /* pointer */, c10::Stream /* stream */) override
    {
    }
    DeviceStats getDeviceStats(c10::DeviceIndex index) override
    {
        const clatch_device *device = device_at(index);
        const std::lock_guard<std::mutex> lock(mutex);
        DeviceStats &own = statistics[checked_index(index)];
        auto &reserved = own.reserved_bytes[0];
        reserved.current =
            static_cast<int64_t>(clatch_device_counter(device, CLATCH_COUNTER_BYTES_IN_USE) +
                                 clatch_device_counter(device, CLATCH_COUNTER_BYTES_POOLED));
        reserved.peak = std::max({reserved.peak, reserved.current, own.allocated_bytes[0].peak});
        return own;
    }
    void resetAccumulatedStats(c10::DeviceIndex index) override
    {
        const std::lock_guard<std::mutex> lock(mutex);
        statistics[checked_index(index)].allocated_bytes[0].reset_accumulated();
    }
    void resetPeakStats(c10::DeviceIndex index) override
    {
        const std::lock_guard<std::mutex> lock(mutex);
        statistics[checked_index(index)].allocated_bytes[0].reset_peak();
        statistics[checked_index(index)].reserved_bytes[0].reset_peak();
    }
    std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex index) override
    {
        const clatch_device *device = device_at(index);
        const uint64_t total = clatch_device_get_info(device)->memory_bytes;
        const uint64_t used = clatch_device_counter(device, CLATCH_COUNTER_BYTES_IN_USE);
        return {total - std::min(used, total), total};
    }
};

Allocator &the_allocator = *new Allocator;

} // namespace

void register_allocator(size_t device_count)
{
    statistics.resize(device_count);
    const auto unlock = [] { mutex.unlock(); };
    pthread_atfork([] { mutex.lock(); }, unlock, unlock);
    c10::SetAllocator(DEVICE_TYPE, &the_allocator);
}

c10::Allocator *allocator()
{
    return &the_allocator;
}

void allocate_for_recording(clatch_stream *stream)
{
    recording = stream;
}

c10::Device device_of_address(const void *address)
{
    const std::lock_guard<std::mutex> lock(mutex);
    return {DEVICE_TYPE, address ? block_at(address).second.device : checked_index(-1)};
}

void resize_storage(const c10::Storage &storage, size_t bytes)
{
    TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
    const c10::DeviceGuard guard(storage.device());
    c10::DataPtr fresh = the_allocator.allocate(bytes);
    the_allocator.copy_data(fresh.get(), storage.data(), std::min(bytes, storage.nbytes()));
    storage.set_data_ptr_noswap(std::move(fresh));
    storage.set_nbytes(bytes);
}

clatch_tensor *view_of(const at::Tensor &tensor)
{
    const auto *type = std::find_if(std::begin(TYPES), std::end(TYPES),
                                    [&](auto pair) { return pair.first == tensor.scalar_type(); });
    TORCH_CHECK_NOT_IMPLEMENTED(type != std::end(TYPES), "Clatch has no ", tensor.scalar_type());
    TORCH_CHECK_NOT_IMPLEMENTED(tensor.dim() <= CLATCH_MAX_RANK, "a tensor has ", tensor.dim(),
                                " axes, and Clatch takes ", CLATCH_MAX_RANK);
    const int rank = static_cast<int>(tensor.dim());
    const int64_t *shape = tensor.sizes().data();
    /* Asking for a mutable pointer parts a tensor from its lazy clones. */
    const void *first = tensor.numel() ? tensor.mutable_data_ptr() : nullptr;
    clatch_tensor *view = nullptr;
    const std::lock_guard<std::mutex> lock(mutex);
    if (first) {
        const auto &[start, block] = block_at(first);
        check(clatch_tensor_view(block.bytes, type->second, rank, shape, tensor.strides().data(),
                                 static_cast<int64_t>(reinterpret_cast<uintptr_t>(first) - start),
                                 &view));
    } else {
        TORCH_CHECK(tensor.numel() == 0, "the tensor has no memory");
        check(clatch_tensor_create(device_at(tensor.device().index()), type->second, rank, shape,
                                   &view));
    }
    return view;
}

at::Tensor adopt(const clatch_tensor *tensor, c10::DeviceIndex index)
{
    const auto *type = std::find_if(std::begin(TYPES), std::end(TYPES), [&](auto pair) {
        return pair.second == clatch_tensor_dtype(tensor);
    });
    TORCH_CHECK(type != std::end(TYPES), "PyTorch has no quantised types of Clatch's");
    const size_t rank = clatch_tensor_rank(tensor);
    const c10::IntArrayRef shape(clatch_tensor_shape(tensor), rank);
    const c10::IntArrayRef strides(clatch_tensor_strides(tensor), rank);
    const size_t size =
        at::detail::computeStorageNbytes(shape, strides, c10::elementSize(type->first));
    c10::DataPtr data = add_block(size, index, [&](const int64_t *length, clatch_tensor **bytes) {
        return clatch_tensor_view(tensor, CLATCH_U8, 1, length, nullptr, 0, bytes);
    });
    at::Tensor result = at::detail::make_tensor<c10::TensorImpl>(
        c10::Storage(c10::Storage::use_byte_size_t(), size, std::move(data), &the_allocator, true),
        c10::DispatchKeySet(c10::DispatchKey::PrivateUse1), c10::scalarTypeToTypeMeta(type->first));
    if (size)
        result.unsafeGetTensorImpl()->set_sizes_and_strides(shape, strides);
    else
        result.unsafeGetTensorImpl()->set_sizes_contiguous(shape);
    return result;
}

} // namespace shim
