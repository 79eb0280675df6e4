/* A generator is the state of clatch_random: a seed, and the number of the next draw. */
#include "shim.h"

#include <ATen/ops/empty.h>

#include <cstring>

namespace shim
{
namespace
{

class Generator final : public c10::GeneratorImpl
{
  public:
    explicit Generator(c10::DeviceIndex index)
        : GeneratorImpl({DEVICE_TYPE, index}, c10::DispatchKeySet(c10::DispatchKey::PrivateUse1))
    {
    }
    uint64_t current_seed() const override
    {
        return state.seed;
    }
    void set_current_seed(uint64_t seed) override
    {
        state = {seed, 0};
    }
    uint64_t seed() override
    {
        set_current_seed(c10::detail::getNonDeterministicRandom());
        return state.seed;
    }
    uint64_t get_offset() const override
    {
        return state.draw;
    }
    void set_offset(uint64_t offset) override
    {
        state.draw = offset;
    }
    c10::intrusive_ptr<c10::TensorImpl> get_state() const override
    {
        const at::Tensor bytes = at::empty({sizeof state}, at::kByte);
        std::memcpy(bytes.data_ptr(), &state, sizeof state);
        return bytes.getIntrusivePtr();
    }
    void set_state(const c10::TensorImpl &bytes) override
    {
        at::detail::check_rng_state(bytes);
        TORCH_CHECK(bytes.numel() == sizeof state, "the state of a clatch generator has ",
                    sizeof state, " bytes, not ", bytes.numel());
        std::memcpy(&state, bytes.data(), sizeof state);
    }

  private:
    Generator *clone_impl() const override
    {
        auto *copy = new Generator(device().index());
        copy->state = state;
        return copy;
    }

    struct {
        uint64_t seed, draw;
    } state = {c10::default_rng_seed_val, 0};
};

} // namespace

at::Generator new_generator(c10::DeviceIndex index)
{
    return at::make_generator<Generator>(index);
}

std::pair<uint64_t, uint64_t> take_draws(at::Generator generator, uint64_t count)
{
    TORCH_CHECK(generator.device().type() == DEVICE_TYPE,
                "Expected a 'clatch' device type for generator but found '",
                generator.device().type(), "'");
    const std::lock_guard<std::mutex> lock(generator.mutex());
    const uint64_t first = generator.get_offset();
    generator.set_offset(first + count);
    return {generator.current_seed(), first};
}

} // namespace shim
