/* src/base/os/windows, by itself. */
#include "base/folder_trim.h"
#include "base/numbers.h"
#include "base/os/arithmetic.h"
#include "base/os/clocks.h"
#include "base/os/environment.h"
#include "base/os/helper.h"
#include "base/os/machine.h"
#include "base/os/threads.h"
#include "base/os/windows/wide.h"
#include "fake/scratch.h"
#include "support/suite.h"

#include <aclapi.h>
#include <float.h>
#include <stdlib.h>
#include <xmmintrin.h>

#define ck_assert_ok(call) ck_assert_msg((call) == CLATCH_OK, "%s", error_message())

#define ECHO TEST_BUILD_DIR "/tests/windows/.libs/echo.exe"
/* No code page has all of these. */
#define SCRIPTS "данные 模型 \U0001f600"

enum {
    WRITERS = 4,
    TURNS = 25,
};

static int64_t in_seconds(int seconds)
{
    return clock_nanoseconds() + seconds * INT64_C(1000000000);
}

static void expect_reply(const struct helper *helper, const char *expected, size_t size)
{
    char *reply = malloc(size);
    for (size_t done = 0, added; done < size; done += added)
        ck_assert_ok(helper_receive(helper, reply + done, size - done, &added, in_seconds(60)));
    ck_assert_mem_eq(reply, expected, size);
    free(reply);
}

static const char *const odd_arguments[] = {
    "",          "a b",  "\"", "a\"b c",         "a\\",   "a b\\", "a b\\\\", "\\\"",
    "a\\\\\" b", "\t\n", "*",  "%PATH% & ^ | >", SCRIPTS,
};

START_TEST(an_argument_reaches_a_helper_as_it_is)
{
    struct helper helper;
    const char *expected = scratch_format("[%s][end]", odd_arguments[_i]);
    ck_assert_ok(
        helper_start(&helper, (const char *[]){ECHO, odd_arguments[_i], "end", NULL}, false));
    expect_reply(&helper, expected, strlen(expected));
    ck_assert_int_eq(helper_receive(&helper, &(char){0}, 1, &(size_t){0}, in_seconds(60)),
                     CLATCH_ERROR_IO);
    ck_assert_str_eq(error_message(), "it gave no report");
    helper_end(&helper);
}
END_TEST

START_TEST(a_helper_gets_every_byte_and_is_killed_when_late)
{
    char bytes[256];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (char)i;
    struct helper helper;
    ck_assert_ok(helper_start(&helper, (const char *[]){ECHO, NULL}, true));
    ck_assert_ok(helper_send(&helper, bytes, sizeof bytes, in_seconds(60)));
    expect_reply(&helper, bytes, sizeof bytes);
    ck_assert_int_eq(helper_receive(&helper, bytes, 1, &(size_t){0}, in_seconds(1)),
                     CLATCH_ERROR_IO);
    ck_assert_str_eq(error_message(), "it did not answer");
    ck_assert_int_eq(helper_receive(&helper, bytes, 1, &(size_t){0}, in_seconds(60)),
                     CLATCH_ERROR_IO);
    ck_assert_int_eq(helper_send(&helper, bytes, 1, in_seconds(60)), CLATCH_ERROR_IO);
    ck_assert_str_eq(error_message(), "it does not listen");
    helper_end(&helper);
    ck_assert_int_eq(
        helper_start(&helper, (const char *[]){scratch_path("absent.exe"), NULL}, true),
        CLATCH_ERROR_IO);
    ck_assert_contains(error_message(), "it did not start: ");
}
END_TEST

static const char *cache_folder(const char *option)
{
    char *folder;
    ck_assert_ok(environment_cache_dir(option, &folder));
    const char *kept = scratch_format("%s", folder ? folder : "none");
    free(folder);
    return kept;
}

START_TEST(the_variables_choose_the_cache_folder)
{
    SetEnvironmentVariableW(L"LOCALAPPDATA", L"C:\\" SCRIPTS);
    SetEnvironmentVariableW(L"USERPROFILE", L"D:\\me");
    SetEnvironmentVariableW(L"CLATCH_CACHE_DIR", NULL);
    ck_assert_str_eq(cache_folder(NULL), "C:\\" SCRIPTS "\\clatch");
    SetEnvironmentVariableW(L"LOCALAPPDATA", L"relative");
    ck_assert_str_eq(cache_folder(NULL), "none");
    SetEnvironmentVariableW(L"CLATCH_CACHE_DIR", L" ~/a/~b ");
    ck_assert_str_eq(cache_folder(NULL), "D:\\me\\a\\~b");
    ck_assert(path_is_absolute(cache_folder("~other")));
    ck_assert_contains(cache_folder("~other"), "\\~other");
}
END_TEST

static clatch_status store(const struct private_folder *folder, const char *name, const char *text)
{
    return private_file_replace(folder, name, &(struct file_piece){text, strlen(text)}, 1, true);
}

static const char *contents(const struct private_folder *folder, const char *name)
{
    char *data;
    ck_assert_ok(private_file_read(folder, name, 100, &data, &(size_t){0}));
    const char *kept = scratch_format("%s", data ? data : "none");
    free(data);
    return kept;
}

static void remove_folder(const char *path)
{
    wchar_t wide[PATH_BYTES];
    ck_assert(wide_path(path, wide) && RemoveDirectoryW(wide));
}

START_TEST(a_path_may_be_long_and_in_any_script)
{
    const char *top = scratch_path(SCRIPTS), *parent = scratch_format("%s/%0240d", top, 0);
    struct private_folder folder;
    ck_assert_ok(private_folder_open(parent, "files", false, &folder));
    ck_assert_str_eq(contents(&folder, "a"), "none");
    ck_assert_ok(private_folder_open(parent, "files", true, &folder));
    ck_assert_ok(store(&folder, "a", "old"));
    struct file_facts before, after;
    ck_assert(file_examine(scratch_format("%s/a", folder.path), &before) && !before.is_folder);
    ck_assert_ok(store(&folder, "a", "new\r\n\x1a."));
    ck_assert_str_eq(contents(&folder, "a"), "new\r\n\x1a.");
    ck_assert(file_examine(scratch_format("%s/a", folder.path), &after) &&
              after.stamp != before.stamp);
    private_file_remove(&folder, "a");
    private_folder_close(&folder);
    remove_folder(folder.path);
    remove_folder(parent);
    remove_folder(top);
}
END_TEST

static void open_to_everyone(const char *path)
{
    wchar_t wide[PATH_BYTES];
    ck_assert(wide_path(path, wide));
    ck_assert_int_eq(SetNamedSecurityInfoW(wide, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL,
                                           NULL, NULL, NULL),
                     ERROR_SUCCESS);
}

START_TEST(what_others_can_write_is_not_trusted)
{
    struct private_folder folder;
    ck_assert_ok(private_folder_open(scratch_path("cache"), "files", true, &folder));
    ck_assert_ok(store(&folder, "a", "code"));
    open_to_everyone(scratch_path("cache/files/a"));
    ck_assert_int_eq(private_file_read(&folder, "a", 100, &(char *){0}, &(size_t){0}),
                     CLATCH_ERROR_IO);
    ck_assert_contains(error_message(), "other users can write");
    private_folder_close(&folder);
    open_to_everyone(scratch_path("cache/files"));
    ck_assert_int_eq(private_folder_open(scratch_path("cache"), "files", true, &folder),
                     CLATCH_ERROR_IO);
    ck_assert_contains(error_message(), "other users can write");
}
END_TEST

static bool is_one_letter(const char *name)
{
    return name[0] >= 'a' && !name[1];
}

START_TEST(the_files_that_were_used_last_stay)
{
    struct private_folder folder;
    ck_assert_ok(private_folder_open(scratch_path("cache"), "files", true, &folder));
    static const char *const names[] = {"foreign", "a", "b", "c"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        ck_assert_ok(store(&folder, names[i], "kept"));
        sleep_nanoseconds(50000000);
    }
    private_file_note_use(&folder, "a");
    private_folder_trim(&folder, is_one_letter, 8192);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ck_assert_str_eq(contents(&folder, names[i]), *names[i] == 'b' ? "none" : "kept");
    private_folder_close(&folder);
}
END_TEST

/* A turn that fails leaves the file short. */
static void *lengthen_file(void *parent)
{
    for (int turn = 0; turn < TURNS; turn++) {
        struct private_folder folder;
        char *data = NULL;
        size_t size;
        if (private_folder_open(parent, "files", true, &folder) == CLATCH_OK &&
            private_folder_lock(&folder) == CLATCH_OK &&
            private_file_read(&folder, "a", SIZE_MAX, &data, &size) == CLATCH_OK)
            private_file_replace(&folder, "a", (struct file_piece[]){{data, size}, {".", 1}}, 2,
                                 false);
        free(data);
        private_folder_close(&folder);
    }
    return NULL;
}

START_TEST(the_lock_loses_no_update)
{
    struct thread threads[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        ck_assert(thread_start(&threads[i], lengthen_file, (void *)scratch_path("cache")));
    for (int i = 0; i < WRITERS; i++)
        thread_join(threads[i]);
    ck_assert_int_eq(strlen(scratch_read(scratch_path("cache/files/a"), NULL)), WRITERS * TURNS);
}
END_TEST

START_TEST(the_hosts_arithmetic_is_set_aside)
{
    const unsigned usual = _mm_getcsr(), odd = usual | _MM_ROUND_UP | _MM_FLUSH_ZERO_ON;
    volatile float least = FLT_MIN, one = 1;
    _mm_setcsr(odd);
    const struct arithmetic_mode mode = arithmetic_reset();
    volatile float half = least / 2, sum = one + least;
    arithmetic_restore(&mode);
    const unsigned restored = _mm_getcsr();
    _mm_setcsr(usual);
    ck_assert(half > 0 && sum == 1);
    ck_assert_uint_eq(restored, odd);
}
END_TEST

static bool is_usable(const char *address)
{
    MEMORY_BASIC_INFORMATION page;
    return VirtualQuery(address, &page, sizeof page) && page.State == MEM_COMMIT;
}

START_TEST(addresses_open_and_close_by_the_page)
{
    const size_t page = 4096, bytes = (size_t)1 << 40;
    char *start = addresses_reserve(bytes, false);
    ck_assert(start && addresses_set_usable(start + 2 * page - 1, 2, true));
    ck_assert(addresses_set_usable(start, 0, false));
    for (size_t i = 0; i < 4; i++)
        ck_assert_int_eq(is_usable(start + i * page), i == 1 || i == 2);
    ck_assert(addresses_set_usable(start + 2 * page - 1, 2, false));
    ck_assert(!is_usable(start + page) && !is_usable(start + 2 * page));
    addresses_release(start, bytes);
}
END_TEST

START_TEST(wildcards_match)
{
    ck_assert(name_matches("q4_k", "Q?_*") && name_matches("aab", "*ab") && name_matches("", "**"));
    ck_assert(!name_matches("q4_k", "q?") && !name_matches("ab", "*a") && !name_matches("", "?"));
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("Windows");
    TCase *tests = suite_add_case(suite, "system");
    tcase_add_checked_fixture(tests, scratch_create, scratch_remove);
    tcase_add_loop_test(tests, an_argument_reaches_a_helper_as_it_is, 0, COUNT_OF(odd_arguments));
    tcase_add_test(tests, a_helper_gets_every_byte_and_is_killed_when_late);
    tcase_add_test(tests, the_variables_choose_the_cache_folder);
    tcase_add_test(tests, a_path_may_be_long_and_in_any_script);
    tcase_add_test(tests, what_others_can_write_is_not_trusted);
    tcase_add_test(tests, the_files_that_were_used_last_stay);
    tcase_add_test(tests, the_lock_loses_no_update);
    tcase_add_test(tests, the_hosts_arithmetic_is_set_aside);
    tcase_add_test(tests, addresses_open_and_close_by_the_page);
    tcase_add_test(tests, wildcards_match);
    return suite_run_in_process(suite);
}
