/* The ops of language models and recurrent networks. */
#include "call.h"

static OP(softmax)
{
    struct call call = call_begin(args, keywords);
    double scale = 1;
    READ(call, scale);
    return FINISH(call, clatch_softmax(call.stream, call.out, call.in[0], call.in[1], scale));
}

static OP(rms_norm)
{
    struct call call = call_begin(args, keywords);
    double epsilon = 0;
    READ(call, epsilon);
    return FINISH(call, clatch_rms_norm(call.stream, call.out, call.in[0], call.in[1], epsilon));
}

static OP(layer_norm)
{
    struct call call = call_begin(args, keywords);
    double epsilon = 0;
    READ(call, epsilon);
    return FINISH(call, clatch_layer_norm(call.stream, call.out, call.in[0], call.in[1], call.in[2],
                                          epsilon));
}

static OP(rope)
{
    struct call call = call_begin(args, keywords);
    clatch_rope_options options = CLATCH_ROPE_OPTIONS_INIT;
    READ(call, options.dimensions);
    READ(call, options.offset);
    READ(call, options.layout);
    READ(call, options.base);
    READ(call, options.position_scale);
    READ(call, options.magnitude);
    READ(call, options.divisors);
    READ(call, options.components);
    return FINISH(call, clatch_rope(call.stream, call.out, call.in[0], call.in[1], &options));
}

static OP(rotate)
{
    struct call call = call_begin(args, keywords);
    clatch_rope_options options = CLATCH_ROPE_OPTIONS_INIT;
    READ(call, options.dimensions);
    READ(call, options.offset);
    READ(call, options.layout);
    return FINISH(call, clatch_rotate(call.stream, call.out, call.in[0], call.in[1], &options));
}

clatch_attention_options attention_options(struct call *call)
{
    clatch_attention_options options = CLATCH_ATTENTION_OPTIONS_INIT;
    READ(*call, options.scale);
    READ(*call, options.mask);
    READ(*call, options.precision);
    READ(*call, options.causal);
    READ(*call, options.soft_cap);
    READ(*call, options.sinks);
    READ(*call, options.slopes);
    READ(*call, options.key_rows);
    READ(*call, options.dropout);
    READ(*call, options.noise);
    return options;
}

static OP(attention)
{
    struct call call = call_begin(args, keywords);
    const clatch_attention_options options = attention_options(&call);
    return FINISH(call, clatch_attention(call.stream, call.out, call.in[0], call.in[1], call.in[2],
                                         &options));
}

static OP(experts)
{
    struct call call = call_begin(args, keywords);
    clatch_experts_options options = CLATCH_EXPERTS_OPTIONS_INIT;
    READ(call, options.bias);
    READ(call, options.shares);
    READ(call, options.precision);
    return FINISH(
        call, clatch_experts(call.stream, call.out, call.in[0], call.in[1], call.in[2], &options));
}

static OP(recurrence)
{
    struct call call = call_begin(args, keywords);
    clatch_recurrence_options options = CLATCH_RECURRENCE_OPTIONS_INIT;
    READ(call, options.scale);
    READ(call, options.terms);
    READ(call, options.rule);
    return FINISH(call, clatch_recurrence(call.stream, call.out, call.in[0], call.in[1], call.in[2],
                                          call.in[3], call.in[4], call.in[5], &options));
}

static OP(run_cells)
{
    struct call call = call_begin(args, keywords);
    clatch_cell_options options = CLATCH_CELL_OPTIONS_INIT;
    READ(call, options.terms);
    READ(call, options.steps);
    READ(call, options.clip);
    READ(call, options.cell);
    READ(call, options.activations);
    return FINISH(call, clatch_run_cells(call.stream, call.out, call.in[0], call.in[1], call.in[2],
                                         call.in[3], &options));
}

PyMethodDef layer_functions[] = {
    OP_ENTRY(softmax),    OP_ENTRY(rms_norm),
    OP_ENTRY(layer_norm), OP_ENTRY(rope),
    OP_ENTRY(rotate),     OP_ENTRY(attention),
    OP_ENTRY(experts),    OP_ENTRY(recurrence),
    OP_ENTRY(run_cells),  {0},
};
