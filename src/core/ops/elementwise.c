/* The ops in which each output element depends on one element of each input. */
#include "base/half.h"
#include "core/ops/call.h"

#include <math.h>

enum {
    FIRST_INPUT = CLATCH_OPERAND_IN,
    SECOND_INPUT,
};

static clatch_status begin_map(struct call *call, clatch_stream *stream, clatch_tensor *out,
                               const clatch_tensor *input, const char *name)
{
    TRY(call_begin(call, stream, CLATCH_TASK_MAP, out, "out", FLOAT_TYPE, 0));
    call->op.task.params.map = (clatch_map_params){0};
    return call_bind_like_output(call, FIRST_INPUT, input, name, FLOAT_TYPE);
}

static void add_step(clatch_map_params *map, clatch_op op, int a, int b)
{
    map->steps[map->step_count++] =
        (clatch_map_step){(uint16_t)op, (uint8_t)a, (uint8_t)b, (uint8_t)a, CLATCH_F32};
}

static int add_constant(clatch_map_params *map, double value)
{
    map->constants[map->constant_count].f32 = (float)value;
    return CLATCH_MAP_FIRST_CONSTANT + map->constant_count++;
}

static clatch_status apply(clatch_stream *stream, clatch_op op, int arity, clatch_tensor *out,
                           const clatch_tensor *a, const clatch_tensor *b)
{
    if (clatch_op_arity(op) != arity)
        return REFUSE("the op takes %s", arity == 1 ? "two inputs" : "one input");
    struct call call;
    TRY(begin_map(&call, stream, out, a, "a"));
    if (arity == 2)
        TRY(call_bind_like_output(&call, SECOND_INPUT, b, "b", FLOAT_TYPE));
    add_step(&call.op.task.params.map, op, FIRST_INPUT, arity == 2 ? SECOND_INPUT : FIRST_INPUT);
    return call_submit(&call);
}

static clatch_status apply_by_name(clatch_stream *stream, clatch_op op, int arity,
                                   clatch_tensor *out, const clatch_tensor *a,
                                   const clatch_tensor *b)
{
    const char *name = clatch_op_name(op);
    if (!name)
        return REFUSE("op is %d, which is no op", (int)op);
    return prefix_failure(name, apply(stream, op, arity, out, a, b));
}

clatch_status clatch_unary(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                           const clatch_tensor *a)
{
    return API_RESULT(apply_by_name(stream, op, 1, out, a, NULL));
}

clatch_status clatch_binary(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                            const clatch_tensor *a, const clatch_tensor *b)
{
    return API_RESULT(apply_by_name(stream, op, 2, out, a, b));
}

static clatch_status scale_and_shift(clatch_stream *stream, clatch_tensor *out,
                                     const clatch_tensor *x, double scale, double bias)
{
    struct call call;
    TRY(begin_map(&call, stream, out, x, "x"));
    clatch_map_params *map = &call.op.task.params.map;
    add_step(map, CLATCH_OP_MULTIPLY, FIRST_INPUT, add_constant(map, scale));
    if (bias != 0)
        add_step(map, CLATCH_OP_ADD, CLATCH_MAP_FIRST_STEP, add_constant(map, bias));
    return call_submit(&call);
}

clatch_status clatch_scale(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                           double scale, double bias)
{
    return API_RESULT(scale_and_shift(stream, out, x, scale, bias));
}

/* Rounds to the neighbour with an odd last bit, so that a second rounding to 16 bits gives what
 * one rounding of `value` would. */
static float round_to_odd(double value)
{
    const float nearest = (float)value;
    if (nearest == value || isnan(value))
        return nearest;
    return f32_from_bits((f32_bits(nearest) - (fabsf(nearest) > fabs(value))) | 1);
}

/* `end` is one past the largest value. */
static clatch_status integer_bits(clatch_dtype dtype, double value, double least, double end,
                                  uint64_t *bits)
{
    if (!(value >= least && value < end && value == floor(value)))
        return REFUSE("value is %.17g, which is not a whole number in the range of %s", value,
                      clatch_dtype_name(dtype));
    *bits = (uint64_t)(int64_t)value & UINT64_MAX >> (64 - 8 * clatch_dtype_block_bytes(dtype));
    return CLATCH_OK;
}

static clatch_status element_bits(clatch_dtype dtype, double value, uint64_t *bits)
{
    switch (dtype) {
    case CLATCH_F32:
        *bits = f32_bits((float)value);
        return CLATCH_OK;
    case CLATCH_F16:
        *bits = f32_to_f16(round_to_odd(value));
        return CLATCH_OK;
    case CLATCH_BF16:
        *bits = f32_to_bf16(round_to_odd(value));
        return CLATCH_OK;
    case CLATCH_I32:
        return integer_bits(dtype, value, -0x1p31, 0x1p31, bits);
    case CLATCH_I64:
        return integer_bits(dtype, value, -0x1p63, 0x1p63, bits);
    default:
        return integer_bits(dtype, value, 0, 0x1p8, bits);
    }
}

static clatch_status fill(clatch_stream *stream, clatch_tensor *out, double value)
{
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_FILL, out, "out", UNQUANTISED_TYPE, 0));
    TRY(element_bits(out->view.dtype, value, &call.op.task.params.fill_bits));
    return call_submit(&call);
}

clatch_status clatch_fill(clatch_stream *stream, clatch_tensor *out, double value)
{
    return API_RESULT(fill(stream, out, value));
}

static clatch_status copy(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x)
{
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_COPY, out, "out", ANY_TYPE, 0));
    TRY(call_bind_like_output(&call, CLATCH_OPERAND_IN, x, "x", ANY_TYPE));
    TRY(check_cast(&call));
    op_move_blocks_as_bytes(&call.op);
    return call_submit(&call);
}

clatch_status clatch_copy(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x)
{
    return API_RESULT(copy(stream, out, x));
}
