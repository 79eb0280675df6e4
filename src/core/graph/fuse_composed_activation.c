/* A map that spells out GELU or SiLU becomes that one op, and joins the product before it.
 * Hosts order the factors in many ways, so the map is multiplied out and then compared. */
#include "base/numbers.h"
#include "core/graph/passes.h"
#include "core/task/map.h"

#include <math.h>

enum {
    /* Polynomials go up to the cube. */
    TERMS = 4,
    VALUE_COUNT = CLATCH_MAP_FIRST_STEP + CLATCH_MAP_MAX_STEPS,
};

/* plain(x) + factor(x) * function(argument(x)) */
struct form {
    double plain[TERMS], factor[TERMS], argument[TERMS];
    clatch_op function;
};

static const struct {
    clatch_op op;
    struct form form;
} activations[] = {
    {CLATCH_OP_GELU, {{0, 0.5}, {0, 0.5}, {0, SQRT_HALF}, CLATCH_OP_ERF}},
    {CLATCH_OP_GELU_TANH,
     {{0, 0.5}, {0, 0.5}, {0, 0.7978845608028654, 0, 0.035677408136300125}, CLATCH_OP_TANH}},
    {CLATCH_OP_SILU, {{0}, {0, 1}, {0, 1}, CLATCH_OP_SIGMOID}},
};

/* NaN unless the form is a constant. */
static double constant_of(const struct form *form)
{
    for (int power = 1; power < TERMS; power++)
        if (form->plain[power] != 0)
            return NAN;
    return form->function ? NAN : form->plain[0];
}

static bool multiply_terms(double *product, const double *by)
{
    double sums[2 * TERMS] = {0};
    for (int i = 0; i < TERMS; i++)
        for (int j = 0; j < TERMS; j++)
            sums[i + j] += product[i] * by[j];
    memcpy(product, sums, TERMS * sizeof *sums);
    for (int power = TERMS; power < 2 * TERMS; power++)
        if (sums[power] != 0)
            return false;
    return true;
}

static bool multiply(struct form *form, const struct form *by)
{
    return !by->function && multiply_terms(form->plain, by->plain) &&
           multiply_terms(form->factor, by->plain);
}

/* False if the result is not such a form. */
static bool evaluate(clatch_op op, const struct form *a, const struct form *b, struct form *result)
{
    const bool commutes = op == CLATCH_OP_ADD || op == CLATCH_OP_MULTIPLY;
    const struct form *other = commutes && b->function ? a : b;
    *result = other == b ? *a : *b;
    switch (op) {
    case CLATCH_OP_ADD:
        for (int power = 0; power < TERMS; power++)
            result->plain[power] += other->plain[power];
        return !other->function;
    case CLATCH_OP_MULTIPLY:
    case CLATCH_OP_SQUARE:
        return multiply(result, other);
    case CLATCH_OP_DIVIDE:
        return multiply(result, &(struct form){.plain = {1 / constant_of(b)}});
    case CLATCH_OP_POW:
        return constant_of(b) == 3 && multiply(result, a) && multiply(result, a);
    case CLATCH_OP_ERF:
    case CLATCH_OP_TANH:
    case CLATCH_OP_SIGMOID:
        *result = (struct form){.factor = {1}, .function = op};
        memcpy(result->argument, a->plain, sizeof a->plain);
        return !a->function;
    default:
        return false;
    }
}

static bool multiply_out(const clatch_map_params *map, struct form *result)
{
    struct form values[VALUE_COUNT];
    values[CLATCH_OPERAND_IN] = (struct form){.plain = {0, 1}};
    for (int at = 0; at < map->constant_count; at++)
        values[CLATCH_MAP_FIRST_CONSTANT + at] = (struct form){.plain = {map->constants[at].f32}};
    for (int at = 0; at < map->step_count; at++) {
        const clatch_map_step *step = &map->steps[at];
        if (!evaluate((clatch_op)step->op, &values[step->a], &values[step->b], result))
            return false;
        values[CLATCH_MAP_FIRST_STEP + at] = *result;
    }
    return true;
}

/* A model holds its constants in its own type, and two of them may multiply. */
static double rounding_of_constants(clatch_dtype dtype)
{
    return dtype == CLATCH_BF16 ? 0x1p-7 : dtype == CLATCH_F16 ? 0x1p-10 : 0x1p-22;
}

static bool matches(const struct form *form, const struct form *wanted, double tolerance)
{
    bool same = form->function == wanted->function;
    for (int power = 0; same && power < TERMS; power++)
        same = form->plain[power] == wanted->plain[power] &&
               form->factor[power] == wanted->factor[power] &&
               fabs(form->argument[power] - wanted->argument[power]) <=
                   tolerance * wanted->argument[power];
    return same;
}

int fuse_composed_activation(struct recording *recording, int consumer, int place)
{
    clatch_task *task = &recording->ops[consumer].task;
    struct form form = {0};
    if (task->operand_count != 2 || !is_float_map(&recording->ops[consumer]) ||
        !multiply_out(&task->params.map, &form))
        return NO_OP;
    const double tolerance = fmin(rounding_of_constants(task->operands[CLATCH_OPERAND_OUT].dtype),
                                  rounding_of_constants(task->operands[place].dtype));
    for (size_t at = 0; at < COUNT_OF(activations); at++) {
        if (!matches(&form, &activations[at].form, tolerance))
            continue;
        task->params.map = (clatch_map_params){0};
        map_add_step(&task->params.map, activations[at].op, CLATCH_F32, place, place, place);
        int fused = fuse_matmul_epilogue(recording, consumer, place);
        if (fused == NO_OP)
            fused = fuse_conv_epilogue(recording, consumer, place);
        return fused == NO_OP ? consumer : fused;
    }
    return NO_OP;
}
