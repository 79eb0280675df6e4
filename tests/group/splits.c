/* A group's ops against the float64 references, at fixed shares. */
#include "group/spy.h"
#include "group/teams.h"

static const double weights[][MAX_MEMBERS] = {{1, 1, 1}, {5, 2, 3}, {0, 1, 3}, {1, 0, 0}};

static const struct team *team;
static uint64_t copied_before;
static int most_writers;

static bool begin_split(const char *what, size_t number, size_t division)
{
    team_set_shares(team, weights[division]);
    copied_before = team_bytes_copied(team);
    return case_begin(0, "%s %zu with weights %zu on %s", what, number, division, team->name);
}

static void watch(const struct test_tensor *out)
{
    if (team->shares_buffers)
        spy_begin(out->view);
}

static void end_split(void)
{
    if (team->shares_buffers)
        most_writers = (int)max_i64(most_writers, spy_end());
    if (team->shares_memory)
        ck_assert_uint_eq(team_bytes_copied(team), copied_before);
}

static void check_table(int team_index, size_t count, void (*check)(size_t, size_t))
{
    team = team_use(team_index);
    most_writers = 0;
    for (size_t number = 0; number < count; number++)
        for (size_t division = 0; division < COUNT_OF(weights); division++)
            check(number, division);
    if (team->shares_buffers)
        ck_assert_int_eq(most_writers, team->member_count);
}

static const struct sum {
    struct shape shape, other;
    /* An output with no type is the first input. */
    struct form out;
    enum layout inputs;
} sums[] = {
    {{1, {1001}}, {1, {1001}}, F32(UNALIGNED), UNALIGNED},
    {{1, {1001}}, {1, {1001}}, IN_PLACE, UNALIGNED},
    {{1, {1001}}, {1, {1001}}, F32(REVERSED), STEPPED},
    {{2, {101, 7}}, {1, {7}}, F32(STEPPED), REVERSED},
    {{2, {7, 101}}, {2, {7, 1}}, F32(STEPPED), REVERSED},
    {{1, {2}}, {1, {2}}, F32(UNALIGNED), UNALIGNED},
    {{0}, {0}, F32(UNALIGNED), UNALIGNED},
    {{2, {3, 0}}, {1, {1}}, F32(DENSE), DENSE},
};

/* The second run is on one device, and must give the same bits. */
static void check_sum(size_t number, size_t division)
{
    const struct sum *sum = &sums[number];
    if (!begin_split("sum", number, division))
        return;
    const struct form form = F32(sum->inputs);
    struct test_tensor *a = case_input("a", form, sum->shape, 1),
                       *b = case_input("b", form, sum->other, 1),
                       *out = sum->out.dtype ? case_output("out", sum->out, sum->shape) : a;
    reference_elementwise(CLATCH_OP_ADD, out, a, b);
    const clatch_input inputs[] = {clatch_input_tensor(a->view), clatch_input_tensor(b->view)};
    watch(out);
    for (int run = 0; case_next_run(); run++)
        case_check(run ? clatch_elementwise(team->home, CLATCH_OP_ADD, out->view, 2, inputs)
                       : clatch_group_elementwise(team->group, team->home, CLATCH_OP_ADD, out->view,
                                                  2, inputs));
    end_split();
}

START_TEST(elementwise)
{
    check_table(_i, COUNT_OF(sums), check_sum);
}

static const struct product {
    struct shape c, a, b, bias;
    bool transpose_a, transpose_b;
    enum layout layout;
    clatch_dtype b_type;
} products[] = {
    /* Cut along M, along N and along the batch. */
    {{2, {131, 19}}, {2, {131, 23}}, {2, {23, 19}}, {1, {19}}, false, false, UNALIGNED, CLATCH_F32},
    {{2, {53, 131}},
     {2, {53, 23}},
     {2, {23, 131}},
     {1, {131}},
     false,
     false,
     UNALIGNED,
     CLATCH_F32},
    {{3, {49, 17, 19}},
     {3, {49, 17, 23}},
     {2, {23, 19}},
     {1, {19}},
     false,
     false,
     UNALIGNED,
     CLATCH_F32},
    /* From here on only where they compile nothing. */
    {{2, {67, 5}}, {2, {9, 67}}, {2, {5, 9}}, {2, {67, 1}}, true, true, REVERSED, CLATCH_F16},
    {{2, {5, 67}}, {2, {9, 5}}, {2, {67, 9}}, {2, {5, 67}}, true, true, TRANSPOSED, CLATCH_F32},
    {{2, {3, 67}}, {2, {3, 64}}, {2, {67, 64}}, {0}, false, true, STEPPED, CLATCH_Q4_0},
    {{3, {50, 2, 3}},
     {3, {1, 2, 4}},
     {3, {50, 4, 3}},
     {3, {50, 1, 1}},
     false,
     false,
     DENSE,
     CLATCH_F32},
    {{2, {7, 5}}, {2, {7, 1}}, {2, {1, 5}}, {1, {1}}, false, false, DENSE, CLATCH_F32},
};

static void check_product(size_t number, size_t division)
{
    const struct product *product = &products[number];
    if (!begin_split("product", number, division))
        return;
    const struct form form = F32(product->layout);
    struct test_tensor *a = case_input("a", form, product->a, 1),
                       *b =
                           case_input("b", FORM({product->b_type, product->layout}), product->b, 1),
                       *bias = case_input("bias", form, product->bias, 1),
                       *c = case_input("c", form, product->c, 1);
    const clatch_gemm_options options = {.size = sizeof options,
                                         .alpha = 0.5,
                                         .beta = 2,
                                         .bias = bias->view,
                                         .transpose_a = product->transpose_a,
                                         .transpose_b = product->transpose_b};
    reference_product(c, a, b, bias, &options, false);
    watch(c);
    CASE_RUN(clatch_group_gemm(team->group, team->home, c->view, a->view, b->view, &options));
    end_split();
}

static bool sweeps(int team_index)
{
    const struct team *tested = team_use(team_index);
    return cases_sweep() && tested->shares_memory;
}

START_TEST(gemm)
{
    check_table(_i, sweeps(_i) ? COUNT_OF(products) : 3, check_product);
}

static const struct convolution {
    /* Of the image [N, C, H, W], and of the filters [F, C / groups, R, S]. */
    int64_t x[4], filters[4];
    clatch_window window;
} convolutions[] = {
    /* Cut along the rows, with the halos of several windows. */
    {{1, 2, 67, 9}, {1, 2, 3, 3}, {{1, 1}, {1, 1}, {1, 1}, {1, 1}}},
    {{1, 2, 131, 9}, {2, 2, 5, 3}, {{2, 1}, {3, 2}, {4, 0}, {1, 3}}},
    {{1, 2, 150, 7}, {1, 2, 2, 2}, {{3, 2}, {1, 1}, {0, 0}, {0, 0}}},
    /* Along the columns, the images and the groups. */
    {{1, 2, 3, 131}, {1, 2, 3, 4}, {{1, 2}, {1, 3}, {0, 5}, {0, 2}}},
    {{49, 2, 5, 5}, {2, 2, 3, 3}, {{1, 1}, {1, 1}, {1, 1}, {1, 1}}},
    {{1, 98, 5, 5}, {147, 2, 3, 3}, {{1, 1}, {1, 1}, {1, 1}, {1, 1}}},
    /* Along the filters of one group, which takes other kernels. */
    {{1, 3, 5, 5}, {67, 3, 3, 3}, {{1, 1}, {1, 1}, {1, 1}, {1, 1}}},
};

static void check_convolution(const struct convolution *conv, enum layout layout)
{
    struct shape image = {4, {0}}, bank = {4, {0}};
    for (int axis = 0; axis < 4; axis++) {
        image.lengths[axis] = conv->x[axis];
        bank.lengths[axis] = conv->filters[axis];
    }
    const clatch_window *window = &conv->window;
    struct shape shape = SHAPE(conv->x[0], conv->filters[0]);
    for (int side = 0; side < 2; side++) {
        const int64_t padded =
            conv->x[2 + side] + window->padding_before[side] + window->padding_after[side];
        const int64_t reach = window->dilation[side] * (conv->filters[2 + side] - 1) + 1;
        shape = shape_with(shape, (padded - reach) / window->stride[side] + 1);
    }
    const struct form form = F32(layout);
    struct test_tensor *x = case_input("x", form, image, 1),
                       *filters = case_input("filters", form, bank, 1),
                       *bias = case_input("bias", form, SHAPE(conv->filters[0]), 1),
                       *out = case_output("out", form, shape);
    const clatch_conv2d_options options = {.size = sizeof options,
                                           .bias = bias->view,
                                           .window = *window,
                                           .groups = conv->x[1] / conv->filters[1]};
    reference_conv2d(out, x, filters, bias, &options);
    watch(out);
    CASE_RUN(
        clatch_group_conv2d(team->group, team->home, out->view, x->view, filters->view, &options));
    end_split();
}

static void check_listed_convolution(size_t number, size_t division)
{
    if (begin_split("convolution", number, division))
        check_convolution(&convolutions[number], UNALIGNED);
}

START_TEST(conv2d)
{
    check_table(_i, COUNT_OF(convolutions) - !sweeps(_i), check_listed_convolution);
}

/* The padding may be so wide that a member sees nothing else. */
static void check_random_convolution(size_t number, size_t division)
{
    if (!begin_split("random convolution", number, division))
        return;
    struct random *random = case_random();
    struct convolution conv = {.x = {1, 2}, .filters = {1, 2}};
    for (int side = 0; side < 2; side++) {
        conv.filters[2 + side] = 1 + random_below(random, 4);
        conv.window.stride[side] = 1 + (int32_t)random_below(random, 3);
        conv.window.dilation[side] = 1 + (int32_t)random_below(random, 3);
        conv.window.padding_before[side] = (int32_t)random_below(random, 25);
        conv.window.padding_after[side] = (int32_t)random_below(random, 25);
        conv.x[2 + side] = 10 + random_below(random, 9);
    }
    const bool any_layout = cases_sweep() && team->shares_memory;
    check_convolution(&conv, any_layout ? random_below(random, LAYOUT_COUNT) : UNALIGNED);
}

START_TEST(random_windows)
{
    check_table(_i, sweeps(_i) ? 100 : 10, check_random_convolution);
}

/* As in a framework's arena, where the input ends inside the output's first sub-buffer. */
START_TEST(neighbours_in_one_buffer)
{
    enum {
        LENGTH = 1001
    };
    team = team_use(_i);
    if (!begin_split("neighbours", 0, 0))
        return;
    struct test_tensor *both = case_input("both", FORM(F32(UNALIGNED)), SHAPE(2 * LENGTH), 1);
    clatch_tensor *x, *out;
    ck_assert_ok(clatch_tensor_slice(both->view, 0, 0, LENGTH, 1, &x));
    ck_assert_ok(clatch_tensor_slice(both->view, 0, LENGTH, LENGTH, 1, &out));
    for (int at = 0; at < LENGTH; at++)
        tensor_expect(both, LENGTH + at, bounded_exact(2 * both->values[at].value));
    const clatch_input inputs[] = {clatch_input_tensor(x), clatch_input_tensor(x)};
    watch(both);
    CASE_RUN(clatch_group_elementwise(team->group, team->home, CLATCH_OP_ADD, out, 2, inputs));
    if (team->shares_buffers)
        ck_assert_int_eq(spy_end(), team->member_count);
    clatch_tensor_release(x);
    clatch_tensor_release(out);
}

void add_split_tests(Suite *suite)
{
    ADD_TEAM_TEST(suite, elementwise);
    ADD_TEAM_TEST(suite, gemm);
    ADD_TEAM_TEST(suite, conv2d);
    ADD_TEAM_TEST(suite, random_windows);
    ADD_TEAM_TEST(suite, neighbours_in_one_buffer);
}
