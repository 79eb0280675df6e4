/* Copies between every two devices of a team. */
#include "group/teams.h"
#include "support/matching.h"

#include <stdlib.h>
#include <string.h>

static void check_copy(clatch_stream *to, clatch_stream *from, struct form out_form,
                       struct form x_form, struct shape shape)
{
    struct test_tensor x, out;
    test_stream_exchange(from);
    tensor_init(&x, "x", x_form, shape, 1);
    tensor_randomise(&x, &(struct random){shape_count(&shape)}, 1);
    tensor_upload(&x);

    test_stream_exchange(to);
    tensor_init(&out, "out", out_form, shape, 2);
    for (int64_t at = 0; at < out.count; at++)
        tensor_expect(&out, at, x.values[at]);
    tensor_upload(&out);
    ck_assert_ok(clatch_copy_between(to, out.view, from, x.view));
    int64_t wrong = -1;
    ck_assert(tensor_matches_model(&out, &wrong));
    tensor_free(&x);
    tensor_free(&out);
}

/* A row of quantised blocks that is too long to pass through the host in one piece. */
static void check_long_copy(clatch_stream *to, clatch_stream *from)
{
    const int64_t length = 32 * 500001;
    clatch_tensor *x, *out;
    ck_assert_ok(clatch_tensor_create(clatch_stream_device(from), CLATCH_Q4_0, 1, &length, &x));
    ck_assert_ok(clatch_tensor_create(clatch_stream_device(to), CLATCH_Q4_0, 1, &length, &out));
    const size_t bytes = clatch_tensor_byte_count(x);
    uint8_t *sent = allocate(bytes, 1), *received = allocate(bytes, 1);
    struct random random = {1};
    for (size_t at = 0; at < bytes; at++)
        sent[at] = (uint8_t)random_bits(&random);
    ck_assert_ok(clatch_tensor_write(from, x, sent, bytes));
    ck_assert_ok(clatch_copy_between(to, out, from, x));
    clatch_tensor_release(x);
    ck_assert_ok(clatch_tensor_read(to, out, received, bytes));
    ck_assert(memcmp(sent, received, bytes) == 0);
    clatch_tensor_release(out);
    free(sent);
    free(received);
}

START_TEST(between_any_two)
{
    const struct team *team = &teams[_i];
    clatch_stream *streams[MAX_MEMBERS + 1] = {team->home};
    for (size_t member = 0; member < team->member_count; member++)
        ck_assert_ok(
            clatch_stream_create(clatch_group_member(team->group, member), &streams[member + 1]));
    for (size_t to = 0; to <= team->member_count; to++)
        for (size_t from = 0; from <= team->member_count; from++) {
            const struct form packed = F32(UNALIGNED), stepped = F32(STEPPED),
                              reversed = F32(REVERSED);
            check_copy(streams[to], streams[from], packed, packed, SHAPE(7, 101));
            check_copy(streams[to], streams[from], stepped, reversed, SHAPE(7, 101));
            check_copy(streams[to], streams[from], packed, packed, SHAPE(0, 3));
        }
    check_long_copy(streams[2], streams[1]);
    team_use(_i);
    for (size_t member = 0; member < team->member_count; member++)
        clatch_stream_release(streams[member + 1]);
}

void add_copy_tests(Suite *suite)
{
    ADD_TEAM_TEST(suite, between_any_two);
}
