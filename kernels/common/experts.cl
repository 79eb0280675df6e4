/* What the kernels for experts share. A choice is a row and one of its slots, counted in row-major
 * order. OUT_TYPE, A_TYPE, B_TYPE, CHOICE_TYPE, BIAS_TYPE; GATED: there are `up` weights. */

#define EXPERTS_ARGUMENTS                                                                         \
    kernel_layout layout, experts_params p, output out, input restrict x, input restrict weights, \
        input restrict choices, input restrict bias, input second, input restrict scales

enum {
    OUT,
    X,
    WEIGHTS,
    CHOICES,
    BIAS,
    /* `up`, or else the addend. */
    SECOND,
    /* The shares, or else what undoes the scaling of x. */
    SCALES,
};

/* In an operand of two axes, and of three. */
#define AT_2(place, first, last) \
    (layout.offset[place] + (first)*layout.step[place][1] + (last)*layout.step[place][0])
#define AT_3(place, first, middle, last) (AT_2(place, middle, last) + (first)*layout.step[place][2])
#define ROW_OF_CHOICE(place, choice) AT_3(place, (choice) / p.slots, (choice) % p.slots, 0)

/* p.experts stands for every choice that is outside. */
#define EXPERT_AT(row, slot) \
    (uint) min((ulong)load_index(CHOICE_TYPE, choices + AT_2(CHOICES, row, slot)), (ulong)p.experts)

#define BIAS_AT(expert, column) (BIAS_TYPE ? load(BIAS_TYPE, bias + AT_2(BIAS, expert, column)) : 0)

INLINE float expert_value(float sum, float up_sum, float bias)
{
    const float value = activate(BIAS_TYPE ? sum + bias : sum);
    return GATED ? value * up_sum : value;
}

/* For the kernels that follow sort_choices, `choices` holds tiles of one expert each, and after
 * them the order that they point into. */
#define TILE_AT(index) ((const __global expert_tile *)(choices + layout.offset[CHOICES]))[index]
#define SORTED_CHOICE(place) ((const __global uint *)&TILE_AT(p.tiles))[place]
