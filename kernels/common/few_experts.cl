/* The end of the kernels for few choices, whose groups have a `row` and either its `own_slot` or,
 * with a SHARE_TYPE, the sum over all its slots. */

#define FINISH_COLUMN(column, sum, up_sum) \
    finish_column(layout, p, out, choices, bias, second, scales, row, own_slot, column, sum, up_sum)

INLINE void finish_column(kernel_layout layout, experts_params p, output out, input choices,
                          input bias, input second, input scales, uint row, uint own_slot,
                          uint column, float value, float up_sum)
{
    if (SHARE_TYPE) {
        for (uint slot = 0; BIAS_TYPE && slot < p.slots; slot++)
            if (EXPERT_AT(row, slot) < p.experts)
                value += load(SHARE_TYPE, scales + AT_2(SCALES, row, slot)) *
                         BIAS_AT(EXPERT_AT(row, slot), column);
        if (ADDEND_TYPE)
            value += load(ADDEND_TYPE, second + AT_3(SECOND, row, 0, column));
    } else if (EXPERT_AT(row, own_slot) < p.experts) {
        value = expert_value(value, up_sum, BIAS_AT(EXPERT_AT(row, own_slot), column));
    }
    store(value, OUT_TYPE, out + AT_3(OUT, row, own_slot, column));
}
