/* Random chains of any elementwise ops and casts give the same bits fused as one by one. There are
 * no 16-bit floats between the ops, since a graph may skip the rounding to those. */
#include "core/groups.h"
#include "core/scene.h"
#include "support/random.h"

#include <stdio.h>

enum {
    LENGTH = 19,
    STEPS = 8,
    CHAINS = 2000,
};

static uint64_t seed;
static struct random choices;
static size_t op_count;

static clatch_dtype any_type(void)
{
    static const clatch_dtype types[] = {CLATCH_BOOL, CLATCH_I8,  CLATCH_I16, CLATCH_I32,
                                         CLATCH_I64,  CLATCH_U8,  CLATCH_U16, CLATCH_U32,
                                         CLATCH_U64,  CLATCH_F32, CLATCH_F32, CLATCH_F64};
    return types[random_below(&choices, COUNT_OF(types))];
}

static clatch_input other_input(const clatch_tensor *value)
{
    switch (random_below(&choices, 5)) {
    case 0:
        return INTEGER(random_below(&choices, 9) - 2);
    case 1:
        return REAL(random_between(&choices, -3, 3));
    case 2:
        return TENSOR(value);
    default:
        return TENSOR(drawn(any_type(), SHAPE(LENGTH)));
    }
}

/* Gives the new value, or the old one if the op does not take these types. */
static clatch_tensor *step(clatch_tensor *value)
{
#define ENUMERATOR(enumerator, ...) enumerator,
    static const clatch_op ops[] = {CLATCH_OP_LIST(ENUMERATOR)};
    clatch_tensor *out = random_below(&choices, 4) ? inner_of(any_type(), SHAPE(LENGTH)) : value;
    const clatch_op op = ops[random_below(&choices, COUNT_OF(ops))];
    const int arity = clatch_op_arity(op);
    clatch_input inputs[3];
    const int64_t place = random_below(&choices, arity);
    for (int i = 0; i < arity; i++)
        inputs[i] = i == place ? TENSOR(value) : other_input(value);
    const clatch_status status = random_below(&choices, 5)
                                     ? clatch_elementwise(stream, op, out, arity, inputs)
                                     : clatch_copy(stream, out, value);
    ck_assert(status == CLATCH_OK || status == CLATCH_ERROR_INVALID_ARGUMENT);
    op_count += status == CLATCH_OK;
    return status == CLATCH_OK ? out : value;
}

static void random_chain(void)
{
    choices = (struct random){seed};
    op_count = 1;
    clatch_tensor *value = real_of(any_type(), SHAPE(LENGTH));
    for (int i = 0; i < STEPS; i++)
        value = step(value);
    copy(real_of(CLATCH_F64, SHAPE(LENGTH)), value);
}

START_TEST(chains_do_what_their_ops_do)
{
    size_t ops = 0, tasks = 0;
    for (seed = 1; seed <= CHAINS; seed++) {
        char name[32];
        (void)snprintf(name, sizeof name, "seed %d", (int)seed);
        tasks += check_scene(&(struct scene){name, random_chain, .exact = true});
        ops += op_count;
    }
    ck_assert_uint_lt(tasks, ops / 3);
}
END_TEST

void add_random_map_tests(Suite *suite)
{
    tcase_add_test(add_device_case(suite, "random maps"), chains_do_what_their_ops_do);
}
