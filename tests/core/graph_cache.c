/* The cache of recorded graphs. */
#include "core/groups.h"

static char released[16];

static void note_release(void *letter)
{
    strncat(released, letter, 1);
}

static clatch_cache_verdict drop_b_choose_c(void *seen, const void *key, size_t key_bytes,
                                            void *letter)
{
    strncat(seen, key, key_bytes);
    return *(char *)letter == 'b'   ? CLATCH_CACHE_DROP
           : *(char *)letter == 'c' ? CLATCH_CACHE_CHOOSE
                                    : CLATCH_CACHE_KEEP;
}

START_TEST(the_least_recently_used_goes_first)
{
    static char letters[] = "abcde";
    clatch_graph_cache *cache;
    ck_assert_refused(clatch_graph_cache_create(0, NULL, &cache), "capacity is 0");
    ck_assert_ok(clatch_graph_cache_create(3, note_release, &cache));
    ck_assert_refused(clatch_graph_cache_add(cache, "1", 1, NULL), "value is NULL");
    for (size_t index = 0; index < 3; index++)
        ck_assert_ok(clatch_graph_cache_add(cache, "123", index + 1, &letters[index]));
    char seen[16] = "";
    ck_assert_ptr_eq(clatch_graph_cache_find(cache, "12", 2), &letters[1]);
    ck_assert_ptr_eq(clatch_graph_cache_find(cache, "1", 1), &letters[0]);
    ck_assert_ptr_null(clatch_graph_cache_find(cache, "13", 2));
    ck_assert_ptr_eq(clatch_graph_cache_visit(cache, drop_b_choose_c, seen), &letters[2]);
    ck_assert_str_eq(seen, "112123");
    ck_assert_ok(clatch_graph_cache_add(cache, "4", 1, &letters[3]));
    ck_assert_str_eq(released, "b");
    ck_assert_ok(clatch_graph_cache_add(cache, "4", 1, &letters[4]));
    ck_assert_str_eq(released, "bd");
    ck_assert_ok(clatch_graph_cache_add(cache, "", 0, &letters[1]));
    ck_assert_str_eq(released, "bda");
    clatch_graph_cache_release(cache);
    ck_assert_str_eq(released, "bdabec");
}
END_TEST

START_TEST(a_cache_owns_its_graphs)
{
    clatch_tensor *x = counting(SHAPE(2)), *step;
    const uint64_t bytes = counter(CLATCH_COUNTER_BYTES_IN_USE);
    clatch_graph_cache *cache;
    clatch_graph *graph;
    ck_assert_ok(clatch_graph_cache_create(1, NULL, &cache));
    ck_assert_ok(clatch_graph_begin(stream));
    ck_assert_ok(clatch_graph_constant(stream, CLATCH_F32, SHAPE(2), (float[]){5, 7}, &step));
    ck_assert_ok(clatch_binary(stream, CLATCH_OP_ADD, x, x, step));
    clatch_tensor_release(step);
    ck_assert_ok(clatch_graph_end(stream, &graph));
    ck_assert_ok(clatch_graph_cache_add(cache, "key", 3, graph));
    ck_assert_ok(clatch_graph_launch(clatch_graph_cache_find(cache, "key", 3)));
    clatch_graph_cache_release(cache);
    assert_values(x, VALUES(5, 8));
    ck_assert_uint_eq(counter(CLATCH_COUNTER_BYTES_IN_USE), bytes);
}
END_TEST

void add_graph_cache_tests(Suite *suite)
{
    TCase *tests = add_device_case(suite, "graph cache");
    tcase_add_test(tests, the_least_recently_used_goes_first);
    tcase_add_test(tests, a_cache_owns_its_graphs);
}
