/* A group eliminates one packed f32 matrix in scratch memory. A launch takes the columns from
 * words[0] up to words[1], and leaves each pivot on the diagonal, negated if rows were exchanged.
 * OUT_TYPE. */

KERNEL determinant(kernel_layout layout, plain_params p, output out, output work)
{
    const int id = get_local_id(0);
    const long n = p.length[1][0];
    const offsets at = locate(&layout, group_index());
    __global float *matrix = (__global float *)(work + at.of[1]);
    FOR_ROLLED (long k = p.words[0]; k < p.words[1]; k++) {
        long best = k;
        float pivot = matrix[k * n + k];
        const float displaced = pivot;
        FOR_PARTLY (long row = k + 1; row < n; row++) {
            const float value = matrix[row * n + k];
            const bool is_better = fabs(value) > fabs(pivot) || value != value;
            best = is_better ? row : best;
            pivot = is_better ? value : pivot;
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
        FOR_ROLLED (long column = k + 1 + id; column < n; column += GROUP) {
            const float value = matrix[best * n + column];
            matrix[best * n + column] = matrix[k * n + column];
            matrix[k * n + column] = value;
            FOR_PARTLY (long row = k + 1; pivot != 0 && row < n; row++)
                matrix[row * n + column] -=
                    (row == best ? displaced : matrix[row * n + k]) / pivot * value;
        }
        if (id == 0)
            matrix[k * n + k] = best == k ? pivot : -pivot;
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
    if (id > 0 || p.words[1] < n)
        return;
    float product = 1;
    FOR_ROLLED (long k = 0; k < n; k++)
        product *= matrix[k * n + k];
    store(product, OUT_TYPE, out + at.of[0]);
}
