/* The ops on images and boxes. */
#include "call.h"

clatch_conv2d_options conv_options(struct call *call)
{
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    READ(*call, options.bias);
    READ(*call, options.window);
    READ(*call, options.groups);
    READ(*call, options.activation);
    READ(*call, options.precision);
    return options;
}

static OP(conv2d)
{
    struct call call = call_begin(args, keywords);
    const clatch_conv2d_options options = conv_options(&call);
    return FINISH(call, clatch_conv2d(call.stream, call.out, call.in[0], call.in[1], &options));
}

static OP(conv_transpose2d)
{
    struct call call = call_begin(args, keywords);
    const clatch_conv2d_options options = conv_options(&call);
    return FINISH(call,
                  clatch_conv_transpose2d(call.stream, call.out, call.in[0], call.in[1], &options));
}

static OP(conv3d)
{
    struct call call = call_begin(args, keywords);
    const clatch_conv2d_options options = conv_options(&call);
    clatch_slide depth = CLATCH_SLIDE_INIT;
    READ(call, depth);
    return FINISH(call,
                  clatch_conv3d(call.stream, call.out, call.in[0], call.in[1], &depth, &options));
}

static OP(conv_transpose3d)
{
    struct call call = call_begin(args, keywords);
    const clatch_conv2d_options options = conv_options(&call);
    clatch_slide depth = CLATCH_SLIDE_INIT;
    READ(call, depth);
    return FINISH(call, clatch_conv_transpose3d(call.stream, call.out, call.in[0], call.in[1],
                                                &depth, &options));
}

static OP(deform_conv2d)
{
    struct call call = call_begin(args, keywords);
    const clatch_conv2d_options options = conv_options(&call);
    return FINISH(call, clatch_deform_conv2d(call.stream, call.out, call.in[0], call.in[1],
                                             call.in[2], call.in[3], &options));
}

struct pooling pooling_of(struct call *call)
{
    struct pooling asked = {.options = CLATCH_POOL2D_OPTIONS_INIT};
    READ(*call, asked.pooling);
    READ(*call, asked.lengths);
    READ(*call, asked.options.window);
    READ(*call, asked.options.round_up);
    return asked;
}

static OP(pool2d)
{
    struct call call = call_begin(args, keywords);
    const struct pooling asked = pooling_of(&call);
    return FINISH(call, clatch_pool2d(call.stream, asked.pooling, call.out, call.in[0],
                                      asked.lengths[0], asked.lengths[1], &asked.options));
}

static OP(pool3d)
{
    struct call call = call_begin(args, keywords);
    const struct pooling asked = pooling_of(&call);
    clatch_slide depth = CLATCH_SLIDE_INIT;
    READ(call, depth);
    return FINISH(call, clatch_pool3d(call.stream, asked.pooling, call.out, call.in[0],
                                      asked.lengths, &depth, &asked.options));
}

static OP(unfold)
{
    struct call call = call_begin(args, keywords);
    int64_t lengths[CLATCH_MAX_RANK];
    clatch_slide slides[CLATCH_MAX_RANK] = {0};
    const int count = READ(call, lengths);
    READ(call, slides);
    return FINISH(call, clatch_unfold(call.stream, call.out, call.in[0], count, lengths, slides));
}

static OP(fold2d)
{
    struct call call = call_begin(args, keywords);
    clatch_window window = CLATCH_WINDOW_INIT;
    READ(call, window);
    return FINISH(call, clatch_fold2d(call.stream, call.out, call.in[0], &window));
}

static OP(group_norm)
{
    struct call call = call_begin(args, keywords);
    int64_t groups = 1;
    double epsilon = 0;
    READ(call, groups);
    READ(call, epsilon);
    return FINISH(call, clatch_group_norm(call.stream, call.out, call.in[0], groups, call.in[1],
                                          call.in[2], epsilon));
}

static OP(resize2d)
{
    struct call call = call_begin(args, keywords);
    clatch_resize2d_options options = CLATCH_RESIZE2D_OPTIONS_INIT;
    int64_t height = 0, width = 0;
    READ(call, height);
    READ(call, width);
    READ(call, options.start);
    READ(call, options.step);
    READ(call, options.cubic_slope);
    READ(call, options.filter);
    READ(call, options.antialias);
    READ(call, options.skips_outside);
    return FINISH(call,
                  clatch_resize2d(call.stream, call.out, call.in[0], height, width, &options));
}

static OP(sample)
{
    struct call call = call_begin(args, keywords);
    clatch_sample_options options = CLATCH_SAMPLE_OPTIONS_INIT;
    READ(call, options.filter);
    READ(call, options.padding);
    READ(call, options.coordinates);
    return FINISH(call, clatch_sample(call.stream, call.out, call.in[0], call.in[1], &options));
}

static OP(pool_regions)
{
    struct call call = call_begin(args, keywords);
    clatch_region_options options = CLATCH_REGION_OPTIONS_INIT;
    int64_t rows = 0, columns = 0;
    READ(call, rows);
    READ(call, columns);
    READ(call, options.scale);
    READ(call, options.samples);
    READ(call, options.is_aligned);
    READ(call, options.takes_largest);
    return FINISH(call, clatch_pool_regions(call.stream, call.out, call.in[0], call.in[1],
                                            call.in[2], rows, columns, &options));
}

static OP(suppress_boxes)
{
    struct call call = call_begin(args, keywords);
    clatch_suppression_options options = CLATCH_SUPPRESSION_OPTIONS_INIT;
    READ(call, options.most_overlap);
    READ(call, options.score_bound);
    READ(call, options.has_score_bound);
    READ(call, options.has_centres);
    return FINISH(call,
                  clatch_suppress_boxes(call.stream, call.out, call.in[0], call.in[1], &options));
}

PyMethodDef image_functions[] = {
    OP_ENTRY(conv2d),           OP_ENTRY(conv_transpose2d), OP_ENTRY(conv3d),
    OP_ENTRY(conv_transpose3d), OP_ENTRY(deform_conv2d),    OP_ENTRY(pool2d),
    OP_ENTRY(pool3d),           OP_ENTRY(unfold),           OP_ENTRY(fold2d),
    OP_ENTRY(group_norm),       OP_ENTRY(resize2d),         OP_ENTRY(sample),
    OP_ENTRY(pool_regions),     OP_ENTRY(suppress_boxes),   {0},
};
