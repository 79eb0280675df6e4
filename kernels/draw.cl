/* Each work-item makes four numbers from one block of Philox4x32-10. IS_NORMAL. */

#define ROUNDS 10

INLINE float2 normal_pair(float2 uniform_pair)
{
    const float radius = sqrt(-2 * log(1 - uniform_pair.x)), angle = 2 * M_PI_F * uniform_pair.y;
    return (float2)(radius * cos(angle), radius * sin(angle));
}

KERNEL draw(kernel_layout layout, plain_params p, output out, input state)
{
    const long block = global_index(), left = p.length[0][0] - 4 * block;
    if (left <= 0)
        return;
    state += layout.offset[1];
    const ulong seed = load_index(TYPE_I64, state),
                number = load_index(TYPE_I64, state + layout.step[1][0]);
    uint2 key = (uint2)((uint)seed, (uint)(seed >> 32));
    uint4 words = (uint4)((uint)block, (uint)(block >> 32), (uint)number, (uint)(number >> 32));
    FOR_UNROLLED (int turn = 0; turn < ROUNDS; turn++) {
        const ulong first = 0xd2511f53UL * words.x, second = 0xcd9e8d57UL * words.z;
        words = (uint4)((uint)(second >> 32) ^ words.y ^ key.x, (uint)second,
                        (uint)(first >> 32) ^ words.w ^ key.y, (uint)first);
        key += (uint2)(0x9e3779b9, 0xbb67ae85);
    }
    float4 numbers = convert_float4(words >> 8) * 0x1p-24f;
    if (IS_NORMAL)
        numbers = (float4)(normal_pair(numbers.lo), normal_pair(numbers.hi));
    float FOUR_OF(values, numbers.x, numbers.y, numbers.z, numbers.w);
    FOR_UNROLLED (int i = 0; i < 4; i++)
        if (i < left)
            store(values[i], TYPE_F32,
                  out + layout.offset[0] + (4 * block + i) * layout.step[0][0]);
}
