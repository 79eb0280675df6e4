/* Elementwise programs, copies and fills.
 * TYPES: the operands' types. REPEATED: a bit for each input that is constant along a vector.
 * WIDTH: elements of a vector. VECTORS: vectors for each work-item.
 * STEPS: op << 16 | a << 8 | b for each step, with the value numbers of a map task. */

#define FIRST_CONSTANT 8
#define FIRST_STEP 16

KERNEL map(kernel_layout layout, map_params p, output out, input in1, input in2, input in3,
           input in4, input in5, input in6)
{
    const int types[MAX_OPERANDS] = {TYPES}, steps[STEP_COUNT] = {STEPS};
    const input inputs[MAX_OPERANDS] = {0, in1, in2, in3, in4, in5, in6};
    const long first = (long)get_group_id(0) * GROUP * VECTORS + (int)get_local_id(0);
    uint8 bits[VECTORS][MAX_OPERANDS];
    long target[VECTORS];

    /* All loads come first, so that they are in flight together. */
    FOR_UNROLLED (int v = 0; v < VECTORS; v++) {
        if (first + v * GROUP >= p.vectors)
            continue;
        const offsets at = locate(&layout, first + v * GROUP);
        target[v] = at.of[0];
        FOR_UNROLLED (int i = 1; i < MAX_OPERANDS; i++)
            if (types[i])
                bits[v][i] =
                    load_bits(REPEATED >> i & 1 ? 1 : WIDTH, types[i], inputs[i] + at.of[i]);
    }
    FOR_UNROLLED (int v = 0; v < VECTORS; v++) {
        if (first + v * GROUP >= p.vectors)
            continue;
        float loaded[MAX_OPERANDS][WIDTH], results[WIDTH];
        FOR_UNROLLED (int i = 1; i < MAX_OPERANDS; i++)
            if (types[i])
                unpack_vector(loaded[i], REPEATED >> i & 1 ? 1 : WIDTH, types[i], bits[v][i]);
        FOR_UNROLLED (int e = 0; e < WIDTH; e++) {
            float values[FIRST_STEP + STEP_COUNT];
            FOR_UNROLLED (int i = 1; i < MAX_OPERANDS; i++)
                if (types[i])
                    values[i] = loaded[i][REPEATED >> i & 1 ? 0 : e];
            FOR_UNROLLED (int i = FIRST_CONSTANT; i < FIRST_STEP; i++)
                values[i] = p.constants[i - FIRST_CONSTANT];
            FOR_UNROLLED (int s = 0; s < STEP_COUNT; s++)
                values[FIRST_STEP + s] =
                    apply(steps[s] >> 16, values[steps[s] >> 8 & 0xff], values[steps[s] & 0xff]);
            results[e] = values[FIRST_STEP + STEP_COUNT - 1];
        }
        store_vector(results, WIDTH, types[0], out + target[v]);
    }
}
