/* Who gets how much of the work, and what is copied for it. */
#include "group/teams.h"

#include <clatch/opencl.h>

#include <float.h>
#include <pthread.h>
#include <string.h>

/* On Windows, the OpenCL headers bring a macro with the name of this layout. */
#undef UNALIGNED

static uint64_t measurements(const struct team *team)
{
    return clatch_group_counter(team->group, CLATCH_GROUP_MEASUREMENTS);
}

/* In place, so that a trial which touched the tensor would show. */
static void accumulate(const struct team *team, int64_t length)
{
    if (!case_begin(length, "accumulating %" PRId64 " on %s", length, team->name))
        return;
    struct test_tensor *sum = case_input("sum", FORM(F32(UNALIGNED)), SHAPE(length), 1),
                       *term = case_input("term", FORM(F32(UNALIGNED)), SHAPE(length), 1);
    reference_elementwise(CLATCH_OP_ADD, sum, sum, term);
    const clatch_input inputs[] = {clatch_input_tensor(sum->view), clatch_input_tensor(term->view)};
    CASE_RUN(
        clatch_group_elementwise(team->group, team->home, CLATCH_OP_ADD, sum->view, 2, inputs));
}

START_TEST(speeds_are_measured_when_the_work_outgrows_them)
{
    const struct team *team = team_use(_i);
    team_set_shares(team, NULL);
    const uint64_t before = measurements(team);
    static const int64_t steps[][2] = {{1, 0}, {1001, 1}, {8008, 1}, {8009, 2}, {1001, 2}};
    for (size_t step = 0; step < COUNT_OF(steps); step++) {
        accumulate(team, steps[step][0]);
        ck_assert_uint_eq(measurements(team) - before, steps[step][1]);
    }
    double shares[MAX_MEMBERS], total = 0;
    ck_assert_ok(
        clatch_group_get_shares(team->group, CLATCH_WORK_ELEMENTWISE, team->member_count, shares));
    for (size_t member = 0; member < team->member_count; member++) {
        ck_assert_double_gt(shares[member], 0);
        total += shares[member];
    }
    ck_assert_double_eq_tol(total, 1, 1e-12);
    ck_assert_ok(
        clatch_group_get_shares(team->group, CLATCH_WORK_GEMM, team->member_count, shares));
    ck_assert_double_eq(shares[0], 1 / (double)team->member_count);
}

static uint64_t launches(const struct team *team, size_t member)
{
    return clatch_device_counter(clatch_group_member(team->group, member),
                                 CLATCH_COUNTER_KERNEL_LAUNCHES);
}

START_TEST(members_take_turns_at_fixed_shares)
{
    const struct team *team = team_use(_i);
    const uint64_t measured = measurements(team);
    for (size_t turn = 0; turn < 2 * team->member_count; turn++) {
        double weights[MAX_MEMBERS] = {0};
        weights[turn < team->member_count ? turn : turn - team->member_count] = 7;
        team_set_shares(team, weights);
        uint64_t before[MAX_MEMBERS] = {0};
        for (size_t member = 0; member < team->member_count; member++)
            before[member] = launches(team, member);
        accumulate(team, 1001);
        for (size_t member = 0; member < team->member_count; member++)
            ck_assert_int_eq(launches(team, member) > before[member], weights[member] > 0);
    }
    ck_assert_uint_eq(measurements(team), measured);

    double shares[MAX_MEMBERS];
    team_set_shares(team, (const double[]){DBL_MAX, DBL_MAX, 0});
    ck_assert_ok(
        clatch_group_get_shares(team->group, CLATCH_WORK_GEMM, team->member_count, shares));
    ck_assert_double_eq(shares[0], 0.5);
}

/* Of 100 rows, the second member has the last 25, and needs two more above them. */
START_TEST(only_a_slice_and_its_halo_travel)
{
    const struct team *team = team_use(_i);
    if (!case_begin(0, "halo on %s", team->name))
        return;
    team_set_shares(team, (const double[]){3, 1, 0});
    const struct form form = F32(UNALIGNED);
    struct test_tensor *x = case_input("x", form, SHAPE(1, 2, 100, 9), 1),
                       *filters = case_input("filters", form, SHAPE(1, 2, 5, 1), 1),
                       *bias = case_input("bias", form, SHAPE(1), 1),
                       *out = case_output("out", form, SHAPE(1, 1, 100, 9));
    clatch_conv2d_options options = CLATCH_CONV2D_OPTIONS_INIT;
    options.bias = bias->view;
    options.window.padding_before[0] = options.window.padding_after[0] = 2;
    reference_conv2d(out, x, filters, bias, &options);

    uint64_t floats = 0;
    for (size_t member = 0; member < 2 && !team->shares_memory; member++)
        if (clatch_group_member(team->group, member) != test_device()) {
            const uint64_t rows = member ? 25 : 75;
            floats += 2 * (rows + 2) * 9 + filters->count + bias->count + rows * 9;
        }
    const uint64_t before = team_bytes_copied(team);
    CASE_RUN(
        clatch_group_conv2d(team->group, team->home, out->view, x->view, filters->view, &options));
    ck_assert_uint_eq(team_bytes_copied(team) - before, 2 * floats * sizeof(float));
}

enum {
    TALLY_LENGTH = 1001,
    TALLY_ROUNDS = 50,
};

struct tally {
    const struct team *team;
    clatch_tensor *counts;
    clatch_status status;
};

static struct tally tally_begin(const struct team *team)
{
    static const float zeros[TALLY_LENGTH];
    struct tally tally = {team, NULL, CLATCH_OK};
    ck_assert_ok(clatch_tensor_create(test_device(), CLATCH_F32, 1, (int64_t[]){TALLY_LENGTH},
                                      &tally.counts));
    ck_assert_ok(clatch_tensor_write(team->home, tally.counts, zeros, sizeof zeros));
    return tally;
}

static void *count_up(void *argument)
{
    struct tally *tally = argument;
    const clatch_input inputs[] = {clatch_input_tensor(tally->counts), clatch_input_real(1)};
    for (int round = 0; round < TALLY_ROUNDS && tally->status == CLATCH_OK; round++)
        tally->status = clatch_group_elementwise(tally->team->group, tally->team->home,
                                                 CLATCH_OP_ADD, tally->counts, 2, inputs);
    return NULL;
}

START_TEST(two_threads_use_one_group)
{
    const struct team *team = team_use(_i);
    team_set_shares(team, (const double[]){1, 2, 4});
    struct tally tallies[] = {tally_begin(team), tally_begin(team)};
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, count_up, &tallies[0]), 0);
    count_up(&tallies[1]);
    pthread_join(thread, NULL);
    for (size_t index = 0; index < COUNT_OF(tallies); index++) {
        float counts[TALLY_LENGTH];
        ck_assert_int_eq(tallies[index].status, CLATCH_OK);
        ck_assert_ok(clatch_tensor_read(team->home, tallies[index].counts, counts, sizeof counts));
        for (int at = 0; at < TALLY_LENGTH; at++)
            ck_assert_float_eq(counts[at], TALLY_ROUNDS);
        clatch_tensor_release(tallies[index].counts);
    }
}

static clatch_cl_api working_driver;
static cl_device_id broken_device;

static cl_int CL_API_CALL launch_unless_broken(cl_command_queue queue, cl_kernel kernel,
                                               cl_uint rank, const size_t *offset,
                                               const size_t *global, const size_t *local,
                                               cl_uint wait_count, const cl_event *waits,
                                               cl_event *event)
{
    cl_device_id device = NULL;
    working_driver.clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id),
                                         (void *)&device, NULL);
    return device == broken_device
               ? CL_MEM_OBJECT_ALLOCATION_FAILURE
               : working_driver.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local,
                                                       wait_count, waits, event);
}

/* The second member works on a thread of its own, from which the message must come back. */
START_TEST(a_failing_member_is_named)
{
    const struct team *team = team_use(_i);
    team_set_shares(team, (const double[]){1, 1, 1});
    const clatch_cl_api *driver;
    ck_assert_ok(clatch_opencl_get_device(clatch_group_member(team->group, 1), &driver, NULL,
                                          &broken_device));
    struct tally tally = tally_begin(team);
    working_driver = *driver;
    ((clatch_cl_api *)driver)->clEnqueueNDRangeKernel = launch_unless_broken;
    count_up(&tally);
    *(clatch_cl_api *)driver = working_driver;
    ck_assert_int_eq(tally.status, CLATCH_ERROR_OUT_OF_MEMORY);
    ck_assert_msg(strstr(clatch_last_error(), "member 1 (opencl:") &&
                      strstr(clatch_last_error(), "clEnqueueNDRangeKernel"),
                  "%s", clatch_last_error());
    clatch_tensor_release(tally.counts);
    accumulate(team, TALLY_LENGTH);
}

void add_share_tests(Suite *suite)
{
    ADD_TEAM_TEST(suite, speeds_are_measured_when_the_work_outgrows_them);
    ADD_TEAM_TEST(suite, members_take_turns_at_fixed_shares);
    ADD_TEAM_TEST(suite, only_a_slice_and_its_halo_travel);
    ADD_TEAM_TEST(suite, two_threads_use_one_group);
    if (strcmp(clatch_device_get_info(clatch_group_member(teams[0].group, 1))->backend, "cpu") != 0)
        ADD_TEAM_TEST(suite, a_failing_member_is_named);
}
