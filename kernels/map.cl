/* Elementwise programs, copies and fills.
 * TYPES: the operands' types. REPEATED: a bit for each input that is constant along a vector.
 * WIDTH: elements of a vector. VECTORS: vectors for each work-item.
 * RAGGED: there is one axis, and one more group for its tail.
 * STEPS: a FORMULA for each step. RESULT: the last one's value number, and RESULT_TYPE its type. */

#define FIRST_CONSTANT 8
#define FIRST_STEP 16
#define FIELD(code, field) \
    ((int)((long)code >> (field)*STEP_FIELD_BITS) & ((1 << STEP_FIELD_BITS) - 1))

INLINE float next_half(int type, float a, float b)
{
    if (!(a < b || a > b))
        return a == b ? b : a + b;
    const uint bits = a == 0 ? (b < 0) << 15 | 1 : pack(type, a) + ((a < b) == (a > 0) ? 1 : -1);
    return unpack(type, bits, 0);
}

#define K(literal) ((T)literal)
#define NEXT_AFTER(a, b) (IS_HALF(type) ? next_half(type, a, b) : nextafter(a, b))
#define ARGUMENT(code, n)                                                     \
    UNCARRY(T, cast(CARRIED(type), FIELD(code, STEP_VARIABLE_TYPE),           \
                    cast(FIELD(code, STEP_ARGUMENT_TYPES + n), CARRIED(type), \
                         values[FIELD(code, STEP_ARGUMENTS + n)])))
#define FORMULA(Type, Unsigned, formula, code)                                                    \
    {                                                                                             \
        typedef Type T;                                                                           \
        typedef Unsigned U;                                                                       \
        const int type = FIELD(code, STEP_TYPE);                                                  \
        const T a = ARGUMENT(code, 0), b = ARGUMENT(code, 1), c = ARGUMENT(code, 2);              \
        const T result = formula;                                                                 \
        values[FIELD(code, STEP_RESULT)] = cast(FIELD(code, STEP_VARIABLE_TYPE),                  \
                                                FIELD(code, STEP_RESULT_TYPE), CARRY(T, result)); \
    }

INLINE void load_inputs(uint8 *bits, int width, const input *inputs, const offsets *at)
{
    const int types[MAX_OPERANDS] = {TYPES};
    FOR_UNROLLED (int i = 1; i < OPERANDS; i++)
        bits[i] = load_bits(REPEATED >> i & 1 ? 1 : width, types[i], inputs[i] + at->of[i]);
}

INLINE void run_steps(const uint8 *bits, int width, const map_params *p, output out)
{
    const int types[MAX_OPERANDS] = {TYPES};
    ulong loaded[OPERANDS][WIDTH], results[WIDTH];
    FOR_UNROLLED (place_index i = 0; i < OPERANDS; i++)
        if (i > 0)
            unpack_carried(loaded[i], REPEATED >> i & 1 ? 1 : width, types[i], bits[i]);
    FOR_UNROLLED (place_index e = 0; e < WIDTH; e++) {
        if (e >= width)
            continue;
#ifdef OCLGRIND
        /* Keeps comparisons scalar: Oclgrind widens a true element of a vector to 255. */
        volatile ulong values[RESULT + 1];
#else
        ulong values[RESULT + 1];
#endif
        FOR_UNROLLED (int i = 1; i < OPERANDS; i++)
            values[i] = loaded[i][REPEATED >> i & 1 ? 0 : e];
        FOR_UNROLLED (int i = FIRST_CONSTANT; i < FIRST_STEP; i++)
            values[i] = p->constants[i - FIRST_CONSTANT];
        STEPS
        results[e] = values[RESULT];
    }
    store_carried(results, width, RESULT_TYPE, OUT_TYPE, out);
}

KERNEL map(kernel_layout layout, map_params p, output out, input in1, input in2, input in3,
           input in4, input in5, input in6)
{
    input EIGHT_OF(inputs, 0, in1, in2, in3, in4, in5, in6, 0);
    const long start = (long)group_index() * GROUP * VECTORS;
    const long first = start + (int)get_local_id(0);
    uint8 bits[VECTORS][MAX_OPERANDS];
    long target[VECTORS];

    /* All loads come first, so that they are in flight together. */
    FOR_UNROLLED (place_index v = 0; v < VECTORS; v++) {
        if (first + v * GROUP >= p.vectors)
            continue;
        const offsets at = locate(&layout, first + v * GROUP);
        target[v] = at.of[0];
        load_inputs(bits[v], WIDTH, inputs, &at);
    }
    FOR_UNROLLED (place_index v = 0; v < VECTORS; v++)
        if (first + v * GROUP < p.vectors)
            run_steps(bits[v], WIDTH, &p, out + target[v]);
#if RAGGED
    FOR_ROLLED (int e = get_local_id(0); start >= p.vectors && e < p.tail; e += GROUP) {
        offsets at = locate(&layout, p.vectors);
        FOR_UNROLLED (int i = 0; i < OPERANDS; i++)
            at.of[i] += e * (int)layout.batch[0].stride[i] / WIDTH;
        load_inputs(bits[0], 1, inputs, &at);
        run_steps(bits[0], 1, &p, out + at.of[0]);
    }
#endif
}
