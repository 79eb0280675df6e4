/* Each work-item balances one matrix in its registers. OUT_TYPE, IN_TYPE; ROWS, COLUMNS. */

INLINE void normalise_lines(float *matrix, int lines, int line_step, int length, int step,
                            float epsilon)
{
    FOR_UNROLLED (int line = 0; line < ROWS + COLUMNS; line++) {
        float sum = epsilon;
        FOR_UNROLLED (int i = 0; i < ROWS + COLUMNS; i++)
            if (line < lines && i < length)
                sum += matrix[line * line_step + i * step];
        FOR_UNROLLED (int i = 0; i < ROWS + COLUMNS; i++)
            if (line < lines && i < length)
                matrix[line * line_step + i * step] /= sum;
    }
}

#define PLACE(operand, i)                                       \
    (at.of[operand] + (i) / COLUMNS * layout.step[operand][1] + \
     (i) % COLUMNS * layout.step[operand][0])

KERNEL sinkhorn(kernel_layout layout, sinkhorn_params p, output out, input x)
{
    if (global_index() >= p.items)
        return;
    const offsets at = locate(&layout, global_index());
    float matrix[ROWS * COLUMNS];
    FOR_UNROLLED (int i = 0; i < ROWS * COLUMNS; i++)
        matrix[i] = load(IN_TYPE, x + PLACE(1, i));
    FOR_ROLLED (int step = 0; step < p.steps; step++)
        if (step % 2)
            normalise_lines(matrix, ROWS, COLUMNS, COLUMNS, 1, p.epsilon);
        else
            normalise_lines(matrix, COLUMNS, 1, ROWS, COLUMNS, p.epsilon);
    FOR_UNROLLED (int i = 0; i < ROWS * COLUMNS; i++)
        store(matrix[i], OUT_TYPE, out + PLACE(0, i));
}
