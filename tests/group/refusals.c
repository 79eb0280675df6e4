/* Bad input is refused by name, and nothing is written. */
#include "group/teams.h"

#include <string.h>

static void expect_refusal(clatch_status status, const char *words)
{
    ck_assert_msg(status == CLATCH_ERROR_INVALID_ARGUMENT && strstr(clatch_last_error(), words),
                  "status %d and \"%s\", in place of \"%s\"", status, clatch_last_error(), words);
}

START_TEST(bad_groups_and_shares)
{
    const struct team *team = team_use(_i);
    clatch_device *device = test_device();
    clatch_group *group = NULL;
    expect_refusal(clatch_group_create(0, &device, &group), "count is 0");
    expect_refusal(clatch_group_create(CLATCH_MAX_GROUP_MEMBERS + 1, &device, &group), "to 256");
    expect_refusal(clatch_group_create(1, NULL, &group), "devices is NULL");
    expect_refusal(clatch_group_create(1, &device, NULL), "group is NULL");
    expect_refusal(clatch_group_create(2, (clatch_device *[]){device, NULL}, &group),
                   "[1] is NULL");
    expect_refusal(clatch_group_create(2, (clatch_device *[]){device, device}, &group), "are both");
    ck_assert_ptr_null(group);
    ck_assert_ptr_null(clatch_group_member(team->group, team->member_count));
    ck_assert_ptr_null(clatch_group_member(NULL, 0));

    group = team->group;
    const size_t count = team->member_count;
    const clatch_work_kind kind = CLATCH_WORK_GEMM;
    double shares[MAX_MEMBERS];
    team_set_shares(team, (const double[]){1, 3, 0});
    expect_refusal(clatch_group_set_shares(group, kind, count, (double[]){1, -1, 1}), "[1] is -1");
    expect_refusal(clatch_group_set_shares(group, kind, count, (double[]){NAN, 1, 1}), "finite");
    expect_refusal(clatch_group_set_shares(group, kind, count, (double[]){0, 0, 0}), "all 0");
    expect_refusal(clatch_group_set_shares(group, kind, 1, NULL), "count is 1");
    expect_refusal(clatch_group_get_shares(group, kind, count, NULL), "shares is NULL");
    expect_refusal(clatch_group_get_shares(NULL, kind, count, shares), "group is NULL");
    ck_assert_ok(clatch_group_get_shares(group, kind, count, shares));
    ck_assert_double_eq_tol(shares[1], 0.75, 1e-15);
}

/* The slices of some of these would each pass for a good op. */
static void refuse_ops(clatch_group *group, clatch_stream *stream, clatch_tensor *out,
                       const clatch_tensor *x, const clatch_tensor *longer)
{
    clatch_tensor *flipped;
    ck_assert_ok(clatch_tensor_slice(out, 2, 63, 64, -1, &flipped));
    const clatch_input good = clatch_input_tensor(x), long_one = clatch_input_tensor(longer),
                       alias = clatch_input_tensor(flipped), none = clatch_input_tensor(NULL);
    const clatch_op op = CLATCH_OP_NEGATIVE;
    expect_refusal(clatch_group_elementwise(group, stream, op, out, 1, &long_one), "broadcast");
    expect_refusal(clatch_group_elementwise(group, stream, op, out, 1, &alias), "overlaps");
    expect_refusal(clatch_group_elementwise(group, stream, op, out, 1, &none), "[0] is NULL");
    expect_refusal(clatch_group_elementwise(group, stream, op, out, 9, &good), "one input, not 9");
    expect_refusal(clatch_group_elementwise(group, stream, op, out, 1, NULL), "inputs is NULL");
    expect_refusal(clatch_group_elementwise(group, stream, op, NULL, 1, &good), "out is NULL");
    expect_refusal(clatch_group_elementwise(group, NULL, op, out, 1, &good), "stream is NULL");
    expect_refusal(clatch_group_elementwise(NULL, stream, op, out, 1, &good), "group is NULL");
    expect_refusal(clatch_group_gemm(group, stream, out, longer, x, NULL), "has M = 64, but a");
    expect_refusal(clatch_group_gemm(group, stream, out, x, x, &(clatch_gemm_options){0}), "size");
    expect_refusal(clatch_group_conv2d(group, stream, out, longer, x, NULL), "out has shape");
    expect_refusal(clatch_copy_between(stream, out, stream, longer), "but x is f32 of shape");
    clatch_tensor_release(flipped);

    ck_assert_ok(clatch_graph_begin(stream));
    expect_refusal(clatch_group_elementwise(group, stream, op, out, 1, &good), "recording");
    expect_refusal(clatch_copy_between(stream, out, stream, x), "out_stream: the stream is rec");
    ck_assert_ok(clatch_graph_end(stream, NULL));
}

static void refuse_elsewhere(const struct team *team, clatch_tensor *out, const clatch_tensor *x)
{
    clatch_device *other = clatch_group_member(team->group, 0);
    if (other == test_device())
        other = clatch_group_member(team->group, 1);
    clatch_stream *stream;
    clatch_tensor *far;
    ck_assert_ok(clatch_stream_create(other, &stream));
    ck_assert_ok(clatch_tensor_create(other, CLATCH_F32, 4, clatch_tensor_shape(x), &far));
    expect_refusal(clatch_group_gemm(team->group, team->home, out, x, far, NULL), "b is on device");
    expect_refusal(clatch_copy_between(team->home, out, team->home, far), "x is on device");

    void *data;
    ck_assert_ok(clatch_tensor_map(team->home, x, CLATCH_ACCESS_READ, &data));
    expect_refusal(clatch_group_gemm(team->group, team->home, out, x, x, NULL), "mapped");
    expect_refusal(clatch_copy_between(stream, far, team->home, x), "mapped");
    expect_refusal(clatch_copy_between(team->home, (clatch_tensor *)x, stream, far), "mapped");
    ck_assert_ok(clatch_tensor_unmap(team->home, x));
    clatch_tensor_release(far);
    clatch_stream_release(stream);
}

START_TEST(bad_ops_write_nothing)
{
    const struct team *team = team_use(_i);
    team_set_shares(team, NULL);
    if (!case_begin(0, "refusals on %s", team->name))
        return;
    const struct form form = F32(DENSE);
    struct test_tensor *out = case_output("out", form, SHAPE(1, 1, 64, 64)),
                       *x = case_input("x", form, SHAPE(1, 1, 64, 64), 1),
                       *longer = case_input("longer", form, SHAPE(1, 1, 65, 64), 1);
    while (case_next_run()) {
        refuse_ops(team->group, team->home, out->view, x->view, longer->view);
        refuse_elsewhere(team, out->view, x->view);
        case_check(CLATCH_OK);
    }
}

void add_refusal_tests(Suite *suite)
{
    ADD_TEAM_TEST(suite, bad_groups_and_shares);
    ADD_TEAM_TEST(suite, bad_ops_write_nothing);
}
