/* The ops of <clatch/training.h>. Further outputs come before the inputs. */
#include "call.h"

static OP(moments)
{
    struct call call = call_begin(args, keywords);
    return FINISH(call, clatch_moments(call.stream, call.out, call.in[0], call.in[1]));
}

static OP(norm_sums)
{
    struct call call = call_begin(args, keywords);
    return FINISH(call, clatch_norm_sums(call.stream, call.out, call.in[0], call.in[1], call.in[2],
                                         call.in[3], call.in[4], call.in[5]));
}

static OP(cross_entropy)
{
    struct call call = call_begin(args, keywords);
    return FINISH(call, clatch_cross_entropy(call.stream, call.out, call.in[0], call.in[1],
                                             call.in[2], call.in[3]));
}

static OP(filter_gradient)
{
    struct call call = call_begin(args, keywords);
    const clatch_conv2d_options options = conv_options(&call);
    return FINISH(call,
                  clatch_filter_gradient(call.stream, call.out, call.in[0], call.in[1], &options));
}

static OP(max_pool2d)
{
    struct call call = call_begin(args, keywords);
    const struct pooling asked = pooling_of(&call);
    return FINISH(call, clatch_max_pool2d(call.stream, call.out, call.in[0], call.in[1],
                                          asked.lengths[0], asked.lengths[1], &asked.options));
}

static OP(pool2d_gradient)
{
    struct call call = call_begin(args, keywords);
    const struct pooling asked = pooling_of(&call);
    return FINISH(call, clatch_pool2d_gradient(call.stream, asked.pooling, call.out, call.in[0],
                                               call.in[1], asked.lengths[0], asked.lengths[1],
                                               &asked.options));
}

static OP(attention_gradient)
{
    struct call call = call_begin(args, keywords);
    const clatch_attention_options options = attention_options(&call);
    return FINISH(call, clatch_attention_gradient(call.stream, call.out, call.in[0], call.in[1],
                                                  call.in[2], call.in[3], call.in[4], call.in[5],
                                                  call.in[6], &options));
}

static OP(adam)
{
    struct call call = call_begin(args, keywords);
    clatch_adam_options options = CLATCH_ADAM_OPTIONS_INIT;
    options.peaks = call.in[4];
    options.rate_factor = call.in[5];
    READ(call, options.rate);
    READ(call, options.betas);
    READ(call, options.epsilon);
    READ(call, options.weight_decay);
    READ(call, options.decouples);
    READ(call, options.maximises);
    return FINISH(call, clatch_adam(call.stream, call.out, call.in[0], call.in[1], call.in[2],
                                    call.in[3], &options));
}

PyMethodDef training_functions[] = {
    OP_ENTRY(moments),
    OP_ENTRY(norm_sums),
    OP_ENTRY(cross_entropy),
    OP_ENTRY(filter_gradient),
    OP_ENTRY(max_pool2d),
    OP_ENTRY(pool2d_gradient),
    OP_ENTRY(attention_gradient),
    OP_ENTRY(adam),
    {0},
};
