/* An elementwise op on complex numbers, one for each work-item. PART_BYTES: of the arithmetic.
 * TYPES: of the operands' parts. PAIRS: a bit for each operand that is complex. RESULT: a FORMULA.
 */

#define PART_TYPE (PART_BYTES == 8 ? TYPE_F64 : TYPE_F32)
#define FORMULA(formula, unused) (formula)

INLINE T load_part(int type, input from)
{
    ulong value;
    load_carried(&value, 1, type, from);
    return UNCARRY(T, cast(CARRIED(type), PART_TYPE, value));
}

INLINE Z load_input(int place, int type, input from, ulong constant_bits)
{
    if (type == TYPE_ABSENT)
        return z_of(UNCARRY(T, constant_bits), 0);
    return z_of(load_part(type, from),
                PAIRS >> place & 1 ? load_part(type, from + size_of(type)) : 0);
}

INLINE void store_part(T part, int type, output to)
{
    const ulong value = CARRY(T, part);
    store_carried(&value, 1, PART_TYPE, type, to);
}

KERNEL complex_map(kernel_layout layout, map_params p, output out, input in1, input in2, input in3)
{
    const int types[] = {TYPES};
    if (global_index() >= p.vectors)
        return;
    const offsets at = locate(&layout, global_index());
    const Z a = load_input(1, types[1], in1 + at.of[1], p.constants[0]),
            b = load_input(2, types[2], in2 + at.of[2], p.constants[1]),
            c = load_input(3, types[3], in3 + at.of[3], p.constants[2]);
    const Z result = RESULT;
    store_part(result.re, types[0], out + at.of[0]);
    if (PAIRS & 1)
        store_part(result.im, types[0], out + at.of[0] + size_of(types[0]));
}
