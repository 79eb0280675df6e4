/* The ops in which each output element depends on one element of each input. */
#include "core/ops/call.h"
#include "core/ops/promotion.h"
#include "core/ops/scalar.h"
#include "core/task/map.h"

static const char *const letters[MAX_ARITY] = {"a", "b", "c"};
static const char *const list_items[MAX_ARITY] = {"inputs[0]", "inputs[1]", "inputs[2]"};

static clatch_dtype type_of(const clatch_input *input)
{
    return input->tensor ? input->tensor->view.dtype : input->type;
}

static clatch_status check_input(const clatch_input *input, const char *name)
{
    if (input->tensor)
        return check_type(type_of(input), name, UNQUANTISED_TYPE);
    if (!input->type)
        return REFUSE("%s is NULL", name);
    if (input->type != CLATCH_BOOL && input->type != CLATCH_I64 && input->type != CLATCH_U64 &&
        input->type != CLATCH_F64)
        return REFUSE("%s is a scalar of type %d, but must be one of bool, i64, u64 or f64", name,
                      (int)input->type);
    return CLATCH_OK;
}

static clatch_status check_inputs(clatch_op op, int count, const clatch_input *inputs,
                                  const char *const *names)
{
    static const char *const counts[] = {"no input", "one input", "two inputs", "three inputs"};
    if (count != op_traits(op)->arity)
        return REFUSE("the op takes %s, not %d", counts[op_traits(op)->arity], count);
    REQUIRE(inputs);
    for (int at = 0; at < count && at < MAX_ARITY; at++)
        TRY(check_input(&inputs[at], names[at]));
    if (op == CLATCH_OP_WHERE && type_of(&inputs[0]) != CLATCH_BOOL)
        return REFUSE("%s has type %s, but a condition must have bool", names[0],
                      clatch_dtype_name(type_of(&inputs[0])));
    return CLATCH_OK;
}

static clatch_status refuse_op(clatch_op op)
{
    return REFUSE("op is %d, which is no op", (int)op);
}

clatch_status clatch_result_type(clatch_op op, int input_count, const clatch_input *inputs,
                                 clatch_dtype *dtype)
{
    API_CALL;
    const char *name = clatch_op_name(op);
    if (!name)
        return refuse_op(op);
    REQUIRE(dtype);
    TRY(prefix_failure(name, check_inputs(op, input_count, inputs, list_items)));
    clatch_dtype op_type;
    TRY(prefix_failure(name, find_op_type(op, inputs, (clatch_dtype)0, &op_type)));
    *dtype = op_result_type(op, op_type);
    return CLATCH_OK;
}

static clatch_status begin_map(struct call *call, clatch_stream *stream, clatch_tensor *out,
                               const char *name)
{
    call->op.task.params.map = (clatch_map_params){0};
    return call_begin(call, stream, CLATCH_TASK_MAP, TENSORS(out), &name);
}

/* Makes an input the map's next operand or constant, and gives the number of that value. */
static clatch_status add_input(struct call *call, const clatch_input *input, const char *name,
                               clatch_dtype op_type, int *value)
{
    if (input->tensor) {
        *value = call->op.task.operand_count;
        return call_add(call, *value, input->tensor, name);
    }
    clatch_map_constant constant;
    TRY(scalar_to_constant(input, name, op_type, &constant));
    *value = map_add_constant(&call->op.task.params.map, constant);
    return CLATCH_OK;
}

static bool is_logical(clatch_op op)
{
    return op >= CLATCH_OP_LOGICAL_AND && op <= CLATCH_OP_LOGICAL_NOT;
}

static bool is_two(const clatch_input *input)
{
    if (input->tensor || input->type == CLATCH_BOOL)
        return false;
    return input->type == CLATCH_F64 ? input->value.f64 == 2 : input->value.i64 == 2;
}

static clatch_op simplest_op(clatch_op op, const clatch_input *inputs, clatch_dtype op_type)
{
    if (op == CLATCH_OP_POW && is_two(&inputs[1]))
        return CLATCH_OP_SQUARE;
    return op == CLATCH_OP_BITWISE_INVERT && op_type == CLATCH_BOOL ? CLATCH_OP_LOGICAL_NOT : op;
}

static bool compares_across_signs(clatch_op op, const clatch_input *inputs, clatch_dtype op_type)
{
    return op_type == CLATCH_F64 && op >= CLATCH_OP_EQUAL && op <= CLATCH_OP_GREATER_EQUAL &&
           inputs[0].tensor && inputs[1].tensor &&
           value_class(type_of(&inputs[0])) == INTEGER_CLASS &&
           value_class(type_of(&inputs[1])) == INTEGER_CLASS;
}

/* A u64 and a signed integer promote to f64, which would round them. Like NumPy, this does not. */
static void compare_across_signs(clatch_map_params *map, clatch_op op, bool first_is_signed)
{
    const int a = CLATCH_OPERAND_IN, b = a + 1, with_sign = first_is_signed ? a : b;
    const bool wants_less = op == CLATCH_OP_LESS || op == CLATCH_OP_LESS_EQUAL;
    const bool if_negative =
        op == CLATCH_OP_NOT_EQUAL || (op != CLATCH_OP_EQUAL && wants_less == first_is_signed);
    const int negative =
        map_add_step(map, CLATCH_OP_SIGNBIT, CLATCH_I64, with_sign, with_sign, with_sign);
    const int otherwise = map_add_step(map, op, CLATCH_U64, a, b, a);
    map_add_step(map, CLATCH_OP_WHERE, CLATCH_BOOL, negative,
                 map_add_constant(map, (clatch_map_constant){if_negative}), otherwise);
}

static clatch_status add_op(struct call *call, clatch_op op, const clatch_input *inputs,
                            const char *const *names, clatch_dtype op_type)
{
    clatch_map_params *map = &call->op.task.params.map;
    const int arity = op_traits(op)->arity;
    int values[MAX_ARITY] = {0};
    for (int at = 0; at < arity && at < MAX_ARITY; at++)
        TRY(add_input(call, &inputs[at], names[at], op_type, &values[at]));
    if (compares_across_signs(op, inputs, op_type))
        compare_across_signs(map, op, dtype_is_signed_integer(type_of(&inputs[0])));
    else /* Only nextafter can tell a 16-bit float from the f32 that carries it. */
        map_add_step(map, op, op == CLATCH_OP_NEXTAFTER ? op_type : carried_type(op_type),
                     values[0], values[arity > 1 ? 1 : 0], values[arity > 2 ? 2 : 0]);
    return CLATCH_OK;
}

static clatch_status add_complex_op(struct call *call, clatch_op op, const clatch_input *inputs,
                                    const char *const *names, clatch_dtype op_type)
{
    clatch_complex_params *params = &call->op.task.params.complex_map;
    call->op.task.kind = CLATCH_TASK_COMPLEX_MAP;
    *params = (clatch_complex_params){.op = op, .parts = dtype_of_parts(op_type)};
    for (int at = 0; at < op_traits(op)->arity && at < MAX_ARITY; at++)
        TRY(inputs[at].tensor ? call_add(call, CLATCH_OPERAND_IN + at, inputs[at].tensor, names[at])
                              : scalar_to_constant(&inputs[at], names[at], params->parts,
                                                   &params->constants[at]));
    return CLATCH_OK;
}

static clatch_status apply(clatch_stream *stream, clatch_op op, clatch_tensor *out, int count,
                           const clatch_input *inputs, const char *const *names)
{
    struct call call;
    TRY(begin_map(&call, stream, out, "out"));
    TRY(check_inputs(op, count, inputs, names));
    clatch_dtype op_type;
    TRY(find_op_type(op, inputs, out->view.dtype, &op_type));
    TRY(check_output_class(&call, op_result_type(op, op_type)));
    const clatch_op simplest = simplest_op(op, inputs, op_type);
    TRY(dtype_is_complex(op_type)
            ? add_complex_op(&call, simplest, inputs, names, op_type)
            : add_op(&call, simplest, inputs, names, is_logical(op) ? CLATCH_BOOL : op_type));
    TRY(call_fit(&call));
    return call_submit(&call);
}

static clatch_status apply_by_name(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                                   int count, const clatch_input *inputs, const char *const *names)
{
    const char *name = op_traits(op)->name;
    return name ? prefix_failure(name, apply(stream, op, out, count, inputs, names))
                : refuse_op(op);
}

clatch_status clatch_elementwise(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                                 int input_count, const clatch_input *inputs)
{
    API_CALL;
    return apply_by_name(stream, op, out, input_count, inputs, list_items);
}

clatch_status clatch_unary(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                           const clatch_tensor *a)
{
    API_CALL;
    const clatch_input input = clatch_input_tensor(a);
    return apply_by_name(stream, op, out, 1, &input, letters);
}

clatch_status clatch_binary(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                            const clatch_tensor *a, const clatch_tensor *b)
{
    API_CALL;
    const clatch_input inputs[] = {clatch_input_tensor(a), clatch_input_tensor(b)};
    return apply_by_name(stream, op, out, 2, inputs, letters);
}

static clatch_status check_formula_inputs(int count, const clatch_input *inputs,
                                          clatch_dtype *arithmetic)
{
    int tensors = 0;
    for (int at = 0; at < count; at++) {
        TRY(check_input(&inputs[at], "an input"));
        TRY(check_type(type_of(&inputs[at]), "an input", REAL_TYPE));
        if (inputs[at].tensor)
            *arithmetic = float_arithmetic(*arithmetic, type_of(&inputs[at]));
        tensors += inputs[at].tensor != NULL;
    }
    if (tensors > CLATCH_MAP_MAX_INPUTS || count - tensors > CLATCH_MAP_MAX_CONSTANTS)
        return REFUSE("there are %d tensors and %d scalars, but at most %d and %d fit", tensors,
                      count - tensors, CLATCH_MAP_MAX_INPUTS, CLATCH_MAP_MAX_CONSTANTS);
    return CLATCH_OK;
}

/* `values` has the map's numbers of the `known` values of the formula, and gets one more. */
static clatch_status add_formula_step(clatch_map_params *map, const clatch_step *step,
                                      clatch_dtype arithmetic, int *values, int known)
{
    const struct op_traits *traits = op_traits(step->op);
    if (!op_gives_floats(traits) && traits->kind != CLATCH_KIND_TEST)
        return REFUSE("steps[%d] has the op %d, which takes no floats", map->step_count,
                      (int)step->op);
    int used[MAX_ARITY];
    for (int at = 0; at < MAX_ARITY; at++) {
        const int number = step->arguments[at < traits->arity ? at : 0];
        if (number < 0 || number >= known)
            return REFUSE("steps[%d] takes value %d, but %d come before it", map->step_count,
                          number, known);
        used[at] = values[number];
    }
    values[known] = map_add_step(map, step->op, arithmetic, used[0], used[1], used[2]);
    return CLATCH_OK;
}

clatch_status clatch_formula(clatch_stream *stream, clatch_tensor *out, int input_count,
                             const clatch_input *inputs, int step_count, const clatch_step *steps)
{
    API_CALL;
    enum {
        MOST_INPUTS = CLATCH_MAP_MAX_INPUTS + CLATCH_MAP_MAX_CONSTANTS
    };
    if (input_count < 1 || input_count > MOST_INPUTS || step_count < 1 ||
        step_count > CLATCH_MAP_MAX_STEPS)
        return REFUSE("there are %d inputs and %d steps, but they must be 1 to %d and 1 to %d",
                      input_count, step_count, MOST_INPUTS, CLATCH_MAP_MAX_STEPS);
    REQUIRE(inputs);
    REQUIRE(steps);
    struct call call;
    TRY(begin_map(&call, stream, out, "out"));
    TRY(check_type(out->view.dtype, "out", REAL_TYPE));
    clatch_dtype arithmetic = float_arithmetic(out->view.dtype, CLATCH_F32);
    TRY(check_formula_inputs(input_count, inputs, &arithmetic));
    int values[MOST_INPUTS + CLATCH_MAP_MAX_STEPS];
    for (int at = 0; at < input_count; at++)
        TRY(add_input(&call, &inputs[at], "an input", arithmetic, &values[at]));
    for (int at = 0; at < step_count; at++)
        TRY(add_formula_step(&call.op.task.params.map, &steps[at], arithmetic, values,
                             input_count + at));
    TRY(call_fit(&call));
    return call_submit(&call);
}

/* Appends `value op input`, in the arithmetic of the output and the first input. */
static clatch_status then_with(struct call *call, clatch_op op, int value, clatch_input input)
{
    clatch_task *task = &call->op.task;
    const clatch_dtype arithmetic = float_arithmetic(task->operands[CLATCH_OPERAND_OUT].dtype,
                                                     task->operands[CLATCH_OPERAND_IN].dtype);
    int other;
    TRY(add_input(call, &input, call->names[CLATCH_OPERAND_OUT], arithmetic, &other));
    map_add_step(&task->params.map, op, arithmetic, value, other, value);
    return CLATCH_OK;
}

static clatch_status begin_scaling(struct call *call, clatch_stream *stream, clatch_tensor *out,
                                   const char *name, const clatch_tensor *x, double factor)
{
    TRY(begin_map(call, stream, out, name));
    TRY(call_add(call, CLATCH_OPERAND_IN, x, "x"));
    TRY(check_type(out->view.dtype, name, FLOAT_OR_F64_TYPE));
    TRY(check_type(x->view.dtype, "x", FLOAT_OR_F64_TYPE));
    return then_with(call, CLATCH_OP_MULTIPLY, CLATCH_OPERAND_IN, clatch_input_real(factor));
}

clatch_status clatch_scale(clatch_stream *stream, clatch_tensor *out, const clatch_tensor *x,
                           double scale, double bias)
{
    API_CALL;
    struct call call;
    TRY(begin_scaling(&call, stream, out, "out", x, scale));
    if (bias != 0)
        TRY(then_with(&call, CLATCH_OP_ADD, CLATCH_MAP_FIRST_STEP, clatch_input_real(bias)));
    TRY(call_fit(&call));
    return call_submit(&call);
}

clatch_status clatch_axpy(clatch_stream *stream, clatch_tensor *y, double alpha,
                          const clatch_tensor *x)
{
    API_CALL;
    struct call call;
    TRY(begin_scaling(&call, stream, y, "y", x, alpha));
    TRY(then_with(&call, CLATCH_OP_ADD, CLATCH_MAP_FIRST_STEP, clatch_input_tensor(y)));
    TRY(call_fit(&call));
    return call_submit(&call);
}
