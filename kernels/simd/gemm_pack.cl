/* Rewrites b[N, K] as f32 panels [N / PANEL][K][PANEL] for simd/gemm.cl, with zeros past N. A
 * work-item moves 8 places of K. B_TYPE; B_VECTOR: those 8 can be read as one vector. */

KERNEL gemm_pack(kernel_layout layout, matmul_params p, output out, input b)
{
    long batch = global_index();
    const long k = take(&batch, (p.k + 7) / 8) * 8;
    __global float *to = (__global float *)(out + layout.offset[0]) + (batch * p.k + k) * PANEL;
    const long first = take(&batch, (p.n + PANEL - 1) / PANEL) * PANEL;
    const int depth = min(p.k - k, 8L);
    b += locate(&layout, batch).of[1];

    for (int j = 0; j < PANEL; j++) {
        float ZEROED(values, 8);
        const input row = b + (first + j) * layout.step[1][1];
        if (first + j < p.n) {
            if (IS_QUANTISED(B_TYPE))
                dequantise(values, row, k);
            else if (B_VECTOR)
                load_vector(values, 8, B_TYPE, row + k * layout.step[1][0]);
            else
                for (int i = 0; i < depth; i++)
                    values[i] = load(B_TYPE, row + (k + i) * layout.step[1][0]);
        }
        for (int i = 0; i < depth; i++)
            to[i * PANEL + j] = values[i];
    }
}
