/* A group takes one sequence through its steps. Its state and sums lie in scratch memory, and so do
 * the weights, as f32 with a row of whole vectors for each unit of the hidden state.
 * CELL, GATES; IN_TYPE, OUT_TYPE, TERM_TYPE, COUNT_TYPE. */

enum {
    WORK,
    INPUTS,
    WEIGHTS,
    OUT = 4,
    TERMS,
    STEPS
};

typedef struct {
    /* `memory` is an LSTM's c, or a GRU's h after its reset. */
    __global float *hidden, *memory, *sums;
    input inputs, weights, terms;
    long input_step, weight_step, term_step;
} sequence;

INLINE float activate(int op, float x)
{
    if (op == OP_RELU)
        return x < 0 ? 0 : x;
    return op == OP_SIGMOID ? 1 / (1 + exp(-x)) : tanh(x);
}

INLINE float open_gate(const sequence *s, const cells_params *p, int op, int row, float more)
{
    const float sum = load(IN_TYPE, s->inputs + row * s->input_step) + more;
    return activate(op, sum > p->clip ? p->clip : sum < -p->clip ? -p->clip : sum);
}

INLINE float term_at(const sequence *s, int place)
{
    return TERM_TYPE ? load(TERM_TYPE, s->terms + place * s->term_step) : 0;
}

/* A step waits for memory, so many loads are in flight. */
INLINE void multiply(const sequence *s, const __global float *vector, int size, int first, int end)
{
    FOR_ROLLED (int row = first / 4 * 4 + 4 * (int)get_local_id(0); row < end; row += 4 * GROUP) {
        const input column = s->weights + row * sizeof(float);
        float4 total = 0;
#pragma unroll 16
        for (int unit = 0; unit < size; unit++)
            total += *(const __global float4 *)(column + unit * s->weight_step) * vector[unit];
        float FOUR_OF(totals, total.x, total.y, total.z, total.w);
        FOR_UNROLLED (int i = 0; i < 4; i++)
            if (row + i >= first && row + i < end)
                s->sums[row + i] = totals[i];
    }
}

INLINE float reset_gate(const sequence *s, const cells_params *p, int unit)
{
    return open_gate(s, p, p->activations[0], p->size + unit, s->sums[p->size + unit]);
}

INLINE float step_gru(const sequence *s, const cells_params *p, int unit)
{
    const int row = 2 * p->size + unit;
    const float kept = open_gate(s, p, p->activations[0], unit, s->sums[unit]),
                sum = s->sums[row] + term_at(s, unit),
                fresh = open_gate(s, p, p->activations[1], row,
                                  CELL == CELL_GRU ? sum : reset_gate(s, p, unit) * sum);
    return (1 - kept) * fresh + kept * s->hidden[unit];
}

INLINE float peeping_gate(const sequence *s, const cells_params *p, int row, float memory)
{
    const float term = term_at(s, row);
    return open_gate(s, p, p->activations[0], row, s->sums[row] + (term != 0 ? term * memory : 0));
}

INLINE float step_lstm(const sequence *s, const cells_params *p, int unit)
{
    const int row = 3 * p->size + unit;
    const float old = s->memory[unit], taken = peeping_gate(s, p, unit, old),
                kept = CELL == CELL_LSTM_COUPLED ? 1 - taken
                                                 : peeping_gate(s, p, 2 * p->size + unit, old),
                memory = kept * old + taken * open_gate(s, p, p->activations[1], row, s->sums[row]);
    s->memory[unit] = memory;
    return peeping_gate(s, p, p->size + unit, memory) * activate(p->activations[2], memory);
}

KERNEL cells(kernel_layout layout, cells_params p, output work, input inputs, input weights,
             input unused, output out, input terms, input steps)
{
    const int id = get_local_id(0);
    const offsets at = locate(&layout, group_index());
    sequence s;
    s.hidden = (__global float *)(work + at.of[WORK]);
    s.memory = s.hidden + p.size;
    s.sums = s.hidden + STATE_ROWS * p.size;
    s.weights = weights + at.of[WEIGHTS];
    s.terms = terms + at.of[TERMS];
    s.input_step = layout.step[INPUTS][0];
    s.weight_step = layout.step[WEIGHTS][1];
    s.term_step = layout.step[TERMS][0];
    const long asked = COUNT_TYPE ? load_index(COUNT_TYPE, steps + at.of[STEPS]) : p.length;
    const long count = asked < 0 ? -max(asked, -p.length) : min(asked, p.length);

    FOR_ROLLED (long done = p.first; done < p.end; done++) {
        /* Past its end, a sequence has no units to work on. */
        const int units = done < count ? p.size : 0;
        const long time = units && asked < 0 ? count - 1 - done : done;
        s.inputs = inputs + at.of[INPUTS] + time * layout.step[INPUTS][1];
        multiply(&s, s.hidden, p.size, 0, (CELL == CELL_GRU ? 2 : GATES) * units);
        barrier(CLK_GLOBAL_MEM_FENCE);
#if CELL == CELL_GRU
        FOR_ROLLED (int unit = id; unit < units; unit += GROUP)
            s.memory[unit] = reset_gate(&s, &p, unit) * s.hidden[unit];
        barrier(CLK_GLOBAL_MEM_FENCE);
        multiply(&s, s.memory, p.size, 2 * units, 3 * units);
        barrier(CLK_GLOBAL_MEM_FENCE);
#endif
        FOR_ROLLED (int unit = id; unit < p.size; unit += GROUP) {
            float hidden = 0;
            if (units)
                s.hidden[unit] = hidden =
                    CELL == CELL_PLAIN ? open_gate(&s, &p, p.activations[0], unit, s.sums[unit])
                    : CELL < CELL_LSTM ? step_gru(&s, &p, unit)
                                       : step_lstm(&s, &p, unit);
            store(hidden, OUT_TYPE,
                  out + at.of[OUT] + time * layout.step[OUT][1] + unit * layout.step[OUT][0]);
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
