/* Clatch stages its transfers itself, so pinned memory is ordinary memory that PyTorch can tell. */
#include "shim.h"

#include <c10/core/impl/alloc_cpu.h>

#include <pthread.h>
#include <set>

namespace shim
{
namespace
{

std::mutex &mutex = *new std::mutex;
auto &pinned = *new std::set<const void *>;

void unpin(void *address)
{
    const std::lock_guard<std::mutex> lock(mutex);
    pinned.erase(address);
    c10::free_cpu(address);
}

struct PinnedAllocator final : c10::Allocator {
    PinnedAllocator()
    {
        const auto unlock = [] { mutex.unlock(); };
        pthread_atfork([] { mutex.lock(); }, unlock, unlock);
    }
    c10::DataPtr allocate(size_t bytes) override
    {
        void *address = c10::alloc_cpu(bytes);
        const std::lock_guard<std::mutex> lock(mutex);
        if (address)
            pinned.insert(address);
        return {address, address, unpin, c10::kCPU};
    }
    void copy_data(void *to, const void *from, size_t bytes) const override
    {
        default_copy_data(to, from, bytes);
    }
};

PinnedAllocator &the_allocator = *new PinnedAllocator;

} // namespace

c10::Allocator *pinned_allocator()
{
    return &the_allocator;
}

bool is_pinned(const void *address)
{
    const std::lock_guard<std::mutex> lock(mutex);
    return pinned.count(address);
}

} // namespace shim
