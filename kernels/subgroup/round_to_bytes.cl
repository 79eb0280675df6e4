/* Writes the p.items blocks of byte_blocks.cl for matrices of p.m rows, one for each work-item.
 * IN_TYPE; IN_VECTOR: rows are aligned runs of 8. */

KERNEL round_to_bytes(kernel_layout layout, matmul_params p, output out, input source)
{
    long batch = global_index();
    if (batch >= p.items)
        return;
    const long block = take(&batch, p.k / BYTE_BLOCK), row = take(&batch, p.m);
    const offsets at = locate(&layout, batch);
    const long step = IN_VECTOR ? size_of(IN_TYPE) : layout.step[1][0];
    source += at.of[1] + row * layout.step[1][1] + block * BYTE_BLOCK * step;

    /* The least peak keeps its reciprocal finite. */
    float values[BYTE_BLOCK], peak = 0x1p-119f, poison = 0;
    FOR_UNROLLED (int i = 0; i < BYTE_BLOCK; i += IN_VECTOR ? 8 : 1)
        load_vector(values + i, IN_VECTOR ? 8 : 1, IN_TYPE, source + i * step);
    FOR_UNROLLED (int i = 0; i < BYTE_BLOCK; i++) {
        peak = fmax(peak, fabs(values[i]));
        poison = fma(values[i], 0, poison);
    }
    /* Adding `whole` rounds to an integer, in the low bits. */
    const float scale = peak * (1 / 127.0f), per_step = 1 / scale, whole = 0x1.8p23f;
    uint ZEROED(words, BYTE_BLOCK / 4), ZEROED(sums, 2);
    FOR_UNROLLED (int i = 0; i < BYTE_BLOCK; i++) {
        const uint code = as_uint(fma(values[i], per_step, whole)) - as_uint(whole);
        words[i / 4] |= (code & 0xff) << i % 4 * 8;
        sums[i / 16] += code;
    }
    out += at.of[0] + row * layout.step[0][1] + block * BLOCK_VECTORS * 16;
    store_words(words, BYTE_BLOCK, out);
    /* The scale carries NaN and infinity. */
    ((__global uint4 *)out)[BLOCK_FACTS] = (uint4)(as_uint(scale + poison), sums[0], sums[1], 0);
}
