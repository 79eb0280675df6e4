#include "base/error.h"
#include "base/numbers.h"
#include "fake/scratch.h"
#include "opencl/runtime/tuning_file.h"
#include "support/random.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Every later release must find and read this sample, so neither it nor its name may change. */
#define IDENTITY "Sample GPU, driver 1.0"
#define FILE_NAME "tuning/12d80989b3cdd386.txt"
#define SAMPLE TEST_SOURCE_DIR "/tests/opencl/tuning-v1.txt"

static const struct tuning_entry sample_entries[] = {
    {"gemm f32 large", {128, 64, 16, 8, 4}, 5},
    {"gemv f16 m=1", {256}, 1},
    {"extremes", {INT32_MIN, INT32_MAX, 0, 1, 2, 3, 4, 5}, 8},
};

static const char *cache;
static const char *path;

static void setup(void)
{
    scratch_create();
    cache = scratch_path(".");
    path = scratch_path(FILE_NAME);
}

static void write_file(const char *text)
{
    mkdir(scratch_path("tuning"), S_IRWXU);
    scratch_write(path, text, strlen(text));
}

/* Returns the entries as "name:1,2,;name:3,;". */
static const char *read_expecting(clatch_status status)
{
    struct tuning_entry *entries;
    size_t count;
    const char *text = "";
    ck_assert_int_eq(tuning_file_read(cache, IDENTITY, &entries, &count), status);
    for (size_t i = 0; i < count; i++) {
        text = scratch_format("%s%s:", text, entries[i].problem);
        for (int v = 0; v < entries[i].value_count; v++)
            text = scratch_format("%s%d,", text, entries[i].values[v]);
        text = scratch_format("%s;", text);
    }
    free(entries);
    return text;
}

static clatch_status update(struct tuning_entry entry)
{
    return tuning_file_update(cache, IDENTITY, &entry);
}

static clatch_status update_all(const char *identity, const struct tuning_entry *entries,
                                size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(tuning_file_update(cache, identity, &entries[i]));
    return CLATCH_OK;
}

START_TEST(the_sample_of_version_1_opens)
{
    write_file(scratch_read(SAMPLE, NULL));
    ck_assert_str_eq(read_expecting(CLATCH_OK), "gemm f32 large:128,64,16,8,4,;gemv f16 m=1:256,;"
                                                "extremes:-2147483648,2147483647,0,1,2,3,4,5,;");
}
END_TEST

START_TEST(a_new_file_is_written_like_the_sample)
{
    ck_assert_str_eq(read_expecting(CLATCH_OK), "");
    ck_assert_int_eq(update_all(IDENTITY, sample_entries, 3), CLATCH_OK);
    ck_assert_str_eq(scratch_read(path, NULL), scratch_read(SAMPLE, NULL));
}
END_TEST

START_TEST(each_identity_has_its_own_file)
{
    ck_assert_int_eq(update_all("../x\nclatch-tuning 9", sample_entries, 1), 0);
    ck_assert_int_eq(update_all("../x\nclatch-tuning 9", sample_entries, 3), 0);
    ck_assert_uint_eq(scratch_find("tuning/*.txt", NULL, 0), 1);
    ck_assert_str_eq(read_expecting(CLATCH_OK), "");
    cache = NULL;
    ck_assert_str_eq(read_expecting(CLATCH_OK), "");
    ck_assert_int_eq(update(sample_entries[0]), CLATCH_ERROR_IO);
}
END_TEST

START_TEST(an_update_keeps_every_line_it_was_not_given)
{
    const struct tuning_entry entries[] = {{"a", {7}, 1}, {"c", {8}, 1}, {"a", {9, 9}, 2}};
    write_file("clatch-tuning 1\na = 1\n# my note\nb = 2 # mine\nc = x\nbroken\na = 3");
    ck_assert_int_eq(update_all(IDENTITY, entries, 3), CLATCH_OK);
    ck_assert_str_eq(scratch_read(path, NULL),
                     "clatch-tuning 1\n# my note\nb = 2 # mine\nbroken\nc = 8\na = 9 9\n");
}
END_TEST

START_TEST(files_as_editors_leave_them_work)
{
    write_file("\xef\xbb\xbf\r\n  clatch-tuning \t1 \r\n\r\n\ta b=1\t +2  \r\nc = 3\r\nc = 4 # x");
    ck_assert_str_eq(read_expecting(CLATCH_OK), "a b:1,2,;c:4,;");
    ck_assert_int_eq(update((struct tuning_entry){"a b", {5}, 1}), CLATCH_OK);
    ck_assert_str_eq(read_expecting(CLATCH_OK), "c:4,;a b:5,;");
    write_file("");
    ck_assert_str_eq(read_expecting(CLATCH_OK), "");
    ck_assert_int_eq(update((struct tuning_entry){"d", {6}, 1}), CLATCH_OK);
    ck_assert_str_eq(read_expecting(CLATCH_OK), "d:6,;");
}
END_TEST

static const char *const damaged_lines[] = {
    "no equals sign",
    "a =",
    "= 1",
    "a = 1 x",
    "a = 1.5",
    "a = 1-2",
    "a = 2147483648",
    "a = -99999999999999999999",
    "a = 1 2 3 4 5 6 7 8 9",
    "a\x01 = 1",
    "a name that is longer than the forty-seven bytes allowed = 1",
};

START_TEST(a_damaged_line_is_reported_and_the_rest_is_read)
{
    write_file(scratch_format("clatch-tuning 1\nx = 1\n%s\ny = 2\n", damaged_lines[_i]));
    ck_assert_str_eq(read_expecting(CLATCH_ERROR_IO), "x:1,;y:2,;");
    ck_assert_contains(error_message(), FILE_NAME ": line 3 is damaged (1 in all)");
}
END_TEST

static const struct {
    const char *text;
    clatch_status status;
    const char *message;
} refused_files[] = {
    {"clatch-tuning 2\na = 1\n", CLATCH_ERROR_UNSUPPORTED, FILE_NAME " has version 2"},
    {"clatch-tuning 10 with more\n", CLATCH_ERROR_UNSUPPORTED, "has version 10"},
    {"clatch-tuning 0\n", CLATCH_ERROR_IO, "line 1 should be \"clatch-tuning 1\""},
    {"#\na = 1\n", CLATCH_ERROR_IO, "line 2 should be"},
};

START_TEST(a_newer_or_foreign_file_is_refused_and_kept)
{
    write_file(refused_files[_i].text);
    ck_assert_str_eq(read_expecting(refused_files[_i].status), "");
    ck_assert_contains(error_message(), refused_files[_i].message);
    ck_assert_int_eq(update(sample_entries[0]), refused_files[_i].status);
    ck_assert_str_eq(scratch_read(path, NULL), refused_files[_i].text);
}
END_TEST

START_TEST(a_file_that_others_can_write_is_not_trusted)
{
    write_file("clatch-tuning 1\na = 1\n");
    ck_assert_int_eq(chmod(path, 0666), 0);
    ck_assert_str_eq(read_expecting(CLATCH_ERROR_IO), "");
    ck_assert_contains(error_message(), "not trusted");
}
END_TEST

START_TEST(entries_that_would_not_read_back_are_refused)
{
    struct tuning_entry bad[] = {{"", {1}, 1},  {"a#", {1}, 1}, {"a\nb", {1}, 1}, {" a", {1}, 1},
                                 {"a", {1}, 0}, {"a", {1}, 9},  {"full", {1}, 1}};
    memset(bad[6].problem, 'x', TUNING_PROBLEM_BYTES);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_int_eq(update(bad[i]), CLATCH_ERROR_INVALID_ARGUMENT);
    ck_assert_uint_eq(scratch_find("*", NULL, 0), 0);
}
END_TEST

START_TEST(random_damage_gives_only_entries_that_can_be_stored)
{
    struct random random = {3};
    size_t size;
    const char *sample = scratch_read(SAMPLE, &size);
    write_file("");
    for (int round = 0; round < 300; round++) {
        char *text = (char *)scratch_format("%s", sample);
        for (int i = 0; i < 3; i++)
            text[random_below(&random, (int64_t)size)] =
                "\0\n\r =#-9\xff"[random_below(&random, 9)];
        scratch_write(path, text, size);
        struct tuning_entry *entries;
        size_t count;
        tuning_file_read(cache, IDENTITY, &entries, &count);
        ck_assert_int_eq(update_all("another device", entries, count), CLATCH_OK);
        free(entries);
    }
}
END_TEST

static bool add_own_problems(int process)
{
    bool stored = true;
    for (int i = 0; i < 10; i++) {
        struct tuning_entry entry = {.values = {process}, .value_count = 1};
        snprintf(entry.problem, sizeof entry.problem, "p%d-%d", process, i);
        stored &= update(entry) == CLATCH_OK;
    }
    return stored;
}

START_TEST(updates_at_the_same_time_lose_nothing)
{
    run_in_processes(4, add_own_problems);
    const char *entries = read_expecting(CLATCH_OK);
    for (int i = 0; i < 40; i++)
        ck_assert_contains(entries, scratch_format("p%d-%d:%d,;", i / 10, i % 10, i / 10));
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("tuning file");
    TCase *tests = suite_add_case(suite, "tuning file");
    tcase_add_checked_fixture(tests, setup, scratch_remove);
    tcase_add_test(tests, the_sample_of_version_1_opens);
    tcase_add_test(tests, a_new_file_is_written_like_the_sample);
    tcase_add_test(tests, each_identity_has_its_own_file);
    tcase_add_test(tests, an_update_keeps_every_line_it_was_not_given);
    tcase_add_test(tests, files_as_editors_leave_them_work);
    tcase_add_loop_test(tests, a_damaged_line_is_reported_and_the_rest_is_read, 0,
                        COUNT_OF(damaged_lines));
    tcase_add_loop_test(tests, a_newer_or_foreign_file_is_refused_and_kept, 0,
                        COUNT_OF(refused_files));
    tcase_add_test(tests, a_file_that_others_can_write_is_not_trusted);
    tcase_add_test(tests, entries_that_would_not_read_back_are_refused);
    tcase_add_test(tests, random_damage_gives_only_entries_that_can_be_stored);
    tcase_add_test(tests, updates_at_the_same_time_lose_nothing);
    return suite_run(suite);
}
