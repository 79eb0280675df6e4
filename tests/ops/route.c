/* The ops by which a mixture picks its experts, which a graph makes into one. */
#include "ops/recording.h"

enum sharing {
    SCORES,
    SOFTMAX,
    OF_TOTAL,
};

struct router {
    bool takes_logits, has_keys;
    enum sharing sharing;
};

/* The gather of the scores at the first `slots` places of a whole sort. */
static struct test_tensor *record_choice(struct test_tensor *choices,
                                         const struct test_tensor *scores,
                                         const struct test_tensor *keys)
{
    const int64_t rows = tensor_length(keys, 1), count = tensor_length(keys, 0),
                  slots = tensor_length(choices, 0);
    struct test_tensor *values = case_temporary("values", keys->form.dtype, keys->shape);
    struct test_tensor *places = case_temporary("places", CLATCH_I32, keys->shape);
    struct test_tensor *chosen = case_temporary("chosen", CLATCH_F32, choices->shape);
    for (int64_t i = 0; i < keys->count; i++) {
        int64_t rank = 0;
        for (int64_t other = i - i % count; other < i - i % count + count; other++)
            rank += keys->values[other].value > keys->values[i].value ||
                    (keys->values[other].value == keys->values[i].value && other < i);
        if (rank < slots) {
            tensor_expect(choices, i / count * slots + rank, bounded_exact((double)(i % count)));
            tensor_expect(chosen, i / count * slots + rank, scores->values[i]);
        }
    }
    ck_assert_ok(clatch_top_k(test_stream(), values->view, places->view, keys->view, count, NULL));
    const clatch_tensor *first = record_part(places, 1, 0, slots)->view;
    clatch_tensor *table, *column;
    ck_assert_ok(clatch_tensor_reshape(scores->view, 3, (int64_t[]){rows, count, 1}, &table));
    ck_assert_ok(clatch_tensor_reshape(chosen->view, 3, (int64_t[]){rows, slots, 1}, &column));
    ck_assert_ok(clatch_gather_rows(test_stream(), column, table, first));
    ck_assert_ok(clatch_copy(test_stream(), choices->view, first));
    clatch_tensor_release(table);
    clatch_tensor_release(column);
    return chosen;
}

static struct test_tensor *record_softmax(const struct test_tensor *x)
{
    struct test_tensor *out = case_temporary("softmax", CLATCH_F32, x->shape);
    reference_softmax(out, x, NULL, 1);
    ck_assert_ok(clatch_softmax(test_stream(), out->view, x->view, NULL, 1));
    return out;
}

static struct test_tensor *record_shares_of_total(const struct test_tensor *chosen, double least)
{
    const int64_t rows = tensor_length(chosen, 1), slots = tensor_length(chosen, 0);
    struct test_tensor *sums = case_temporary("sums", CLATCH_F32, SHAPE(rows, 1));
    struct test_tensor *totals = case_temporary("totals", CLATCH_F32, sums->shape);
    struct test_tensor *out = case_temporary("shares", CLATCH_F32, chosen->shape);
    for (int64_t i = 0; i < out->count; i++) {
        struct bounded_sum sum = {0};
        for (int64_t slot = 0; slot < slots; slot++)
            bounded_sum_add(&sum, chosen->values[i - i % slots + slot], 0);
        const struct bounded total = bounded_sum_total(&sum);
        const double divisor = fmax(total.value, least);
        const struct bounded factor = {1 / divisor, total.error / (divisor * divisor)};
        tensor_expect(out, i, bounded_rounded(bounded_multiply(chosen->values[i], factor), 5));
    }
    ck_assert_ok(
        clatch_reduce(test_stream(), CLATCH_REDUCE_SUM, sums->view, chosen->view, 1, (int[]){1}));
    const clatch_input bounds[] = {clatch_input_tensor(sums->view), clatch_input_real(least),
                                   clatch_input_real(INFINITY)};
    ck_assert_ok(clatch_elementwise(test_stream(), CLATCH_OP_CLIP, totals->view, 3, bounds));
    ck_assert_ok(
        clatch_binary(test_stream(), CLATCH_OP_DIVIDE, out->view, chosen->view, totals->view));
    return out;
}

static void check_route(struct router router, int64_t rows, int64_t count, int64_t slots)
{
    if (!case_begin(rows * count * count,
                    "route %d%d%d of %" PRId64 " rows to %" PRId64 " of %" PRId64,
                    router.takes_logits, router.has_keys, router.sharing, rows, slots, count))
        return;
    /* Whole numbers tie often, and otherwise differ by more than any rounding. */
    struct test_tensor *x = case_whole_numbers("x", FORM(F32(PADDED)), SHAPE(rows, count), -9, 9);
    struct test_tensor *keys =
        router.has_keys ? case_input("keys", FORM(F16(STEPPED)), x->shape, 1) : NULL;
    struct test_tensor *choices = case_output("choices", FORM(I32(DENSE)), SHAPE(rows, slots));
    struct test_tensor *out = case_output("out", FORM(F32(PADDED)), choices->shape);
    begin_recording();
    const struct test_tensor *scores = router.takes_logits ? record_softmax(x) : x;
    const struct test_tensor *shares = record_choice(choices, scores, keys ? keys : scores);
    if (router.sharing != SCORES)
        shares = router.sharing == SOFTMAX ? record_softmax(shares)
                                           : record_shares_of_total(shares, 0.5);
    reference_scale(out, shares, 2.5, 0);
    ck_assert_ok(clatch_scale(test_stream(), out->view, shares->view, 2.5, 0));
    /* The other is the copy of the choices. */
    run_recording_of(2);
}

START_TEST(routers)
{
    for (int64_t rows = 1; rows < 9; rows += 6) {
        check_route((struct router){true, false, OF_TOTAL}, rows, 128, 8);
        check_route((struct router){false, false, SOFTMAX}, rows, 7, 7);
        check_route((struct router){false, true, OF_TOTAL}, rows, 301, 6);
        check_route((struct router){true, false, SCORES}, rows, 60, 1);
    }
    if (cases_sweep())
        check_route((struct router){true, false, OF_TOTAL}, 3, 1024, 40);
}
END_TEST

void add_route_tests(Suite *suite)
{
    ADD_TEST(suite, routers);
}
