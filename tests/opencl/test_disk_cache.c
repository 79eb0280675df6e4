#include "base/numbers.h"
#include "fake/scratch.h"
#include "opencl/runtime/disk_cache.h"
#include "support/suite.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define PROGRAM "a program of 29 bytes of text"

static const char *cache;

static void setup(void)
{
    scratch_create();
    cache = scratch_path("new/cache");
}

static clatch_status store(const char *key, const char *program)
{
    return disk_cache_store(cache, &key, 1, (const unsigned char *)program, strlen(program));
}

static const char *load_parts(const char *const *parts, size_t count)
{
    unsigned char *data;
    size_t size;
    if (!disk_cache_load(cache, parts, count, &data, &size))
        return "miss";
    const char *text = scratch_format("%.*s", (int)size, data);
    free(data);
    return text;
}

static const char *load(const char *key)
{
    return load_parts(&key, 1);
}

static const char *only_entry(void)
{
    const char *path = "";
    ck_assert_uint_eq(scratch_find("new/cache/programs/*", &path, 1), 1);
    return path;
}

static void set_time(const char *path, time_t seconds)
{
    const struct timespec times[] = {{seconds, 0}, {seconds, 0}};
    ck_assert_int_eq(utimensat(AT_FDCWD, path, times, 0), 0);
}

START_TEST(a_program_comes_back_and_can_be_replaced)
{
    ck_assert_str_eq(load("key"), "miss");
    ck_assert_uint_eq(scratch_find("*", NULL, 0), 0);
    ck_assert_int_eq(store("key", PROGRAM), CLATCH_OK);
    ck_assert_str_eq(load("key"), PROGRAM);
    ck_assert_int_eq(store("key", "x"), CLATCH_OK);
    ck_assert_str_eq(load("key"), "x");
    only_entry();
}
END_TEST

START_TEST(every_part_of_the_key_counts)
{
    const char *key[] = {"source", "-O", "device", "driver 1"};
    ck_assert_int_eq(disk_cache_store(cache, key, 4, (const unsigned char *)"hit", 3), CLATCH_OK);
    ck_assert_str_eq(load_parts(key, 4), "hit");
    ck_assert_str_eq(load_parts(key, 3), "miss");
    const char *others[][4] = {
        {"source", "-O", "device", "driver 2"},
        {"source-O", "", "device", "driver 1"},
        {"-O", "source", "device", "driver 1"},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ck_assert_str_eq(load_parts(others[i], 4), "miss");
}
END_TEST

START_TEST(every_cut_and_every_flipped_bit_is_a_miss)
{
    size_t size;
    store("key", PROGRAM);
    const char *path = only_entry();
    unsigned char *bytes = (unsigned char *)scratch_read(path, &size);
    for (size_t length = 0; length <= size + 1; length++) {
        scratch_write(path, bytes, length);
        ck_assert_str_eq(load("key"), length == size ? PROGRAM : "miss");
    }
    for (size_t bit = 0; bit < 8 * size; bit++) {
        bytes[bit / 8] ^= 1U << bit % 8;
        scratch_write(path, bytes, size);
        ck_assert_str_eq(load("key"), "miss");
        bytes[bit / 8] ^= 1U << bit % 8;
    }
    ck_assert_int_eq(store("key", PROGRAM), CLATCH_OK);
    ck_assert_str_eq(load("key"), PROGRAM);
}
END_TEST

START_TEST(a_foreign_file_is_a_miss)
{
    const char *aside = scratch_path("aside");
    store("two", "other");
    ck_assert_int_eq(rename(only_entry(), aside), 0);
    store("one", PROGRAM);
    const char *path = only_entry();
    ck_assert_int_eq(rename(aside, path), 0);
    ck_assert_str_eq(load("one"), "miss");
    ck_assert(unlink(path) == 0 && mkfifo(path, S_IRUSR | S_IWUSR) == 0);
    ck_assert_str_eq(load("one"), "miss");
    ck_assert(unlink(path) == 0 && mkdir(path, S_IRWXU) == 0);
    ck_assert_str_eq(load("one"), "miss");
    ck_assert_int_eq(store("one", PROGRAM), CLATCH_ERROR_IO);
    only_entry();
}
END_TEST

START_TEST(folders_and_files_are_private_under_any_umask)
{
    umask(0);
    store("key", PROGRAM);
    const char *paths[] = {scratch_path("new"), cache, scratch_path("new/cache/programs"),
                           only_entry()};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct stat status;
        ck_assert_int_eq(stat(paths[i], &status), 0);
        ck_assert_uint_eq(status.st_mode & (S_IRWXG | S_IRWXO), 0);
    }
}
END_TEST

static const struct {
    const char *folder;
    mode_t mode;
    bool is_trusted;
} folder_modes[] = {
    {"new/cache/programs", 0770, false}, {"new/cache/programs", 01707, false},
    {"new/cache/programs", 0755, true},  {"new/cache", 0777, false},
    {"new/cache", 01777, true},          {"new/cache", 0775, true},
};

START_TEST(a_folder_that_others_can_write_is_not_used)
{
    const bool is_trusted = folder_modes[_i].is_trusted;
    store("key", PROGRAM);
    ck_assert_int_eq(chmod(scratch_path(folder_modes[_i].folder), folder_modes[_i].mode), 0);
    ck_assert_str_eq(load("key"), is_trusted ? PROGRAM : "miss");
    ck_assert_int_eq(store("key", PROGRAM), is_trusted ? CLATCH_OK : CLATCH_ERROR_IO);
    ck_assert_contains(error_message(), is_trusted ? "" : "not trusted");
}
END_TEST

START_TEST(a_file_that_others_can_write_is_a_miss)
{
    store("key", PROGRAM);
    const char *path = only_entry();
    ck_assert_int_eq(chmod(path, 0620), 0);
    ck_assert_str_eq(load("key"), "miss");
    ck_assert_int_eq(chmod(path, 0400), 0);
    ck_assert_str_eq(load("key"), PROGRAM);
    ck_assert(rename(path, scratch_path("aside")) == 0 && symlink("../../../aside", path) == 0);
    ck_assert_str_eq(load("key"), "miss");
}
END_TEST

START_TEST(the_entries_used_longest_ago_go_first)
{
    const char *paths[2] = {"", ""};
    store("used", PROGRAM);
    store("unused", PROGRAM);
    scratch_find("new/cache/programs/*", paths, 2);
    set_time(paths[0], 1000);
    set_time(paths[1], 1000);
    /* A file with no blocks stands for a cache that has room for two more small entries. */
    const char *filler = scratch_path("new/cache/programs/0123456789abcdef.bin");
    const char *dead_draft = scratch_format("%s.0123456789abcdef", filler);
    const char *notes = scratch_path("new/cache/programs/notes.txt");
    const char *files[] = {notes, dead_draft, filler};
    for (int i = 0; i < 3; i++) {
        scratch_write(files[i], "", 0);
        ck_assert_int_eq(truncate(files[i], i == 2 ? DISK_CACHE_MAX_BYTES - 2 * 4096 - 1 : 1), 0);
        set_time(files[i], i == 2 ? 2000 : 500);
    }
    ck_assert_str_eq(load("used"), PROGRAM);
    ck_assert_int_eq(store("new", PROGRAM), CLATCH_OK);
    ck_assert_str_eq(load("unused"), "miss");
    ck_assert_str_eq(load("used"), PROGRAM);
    ck_assert_str_eq(load("new"), PROGRAM);
    ck_assert(access(filler, F_OK) == 0 && access(notes, F_OK) == 0);
    ck_assert(access(dead_draft, F_OK) != 0);
}
END_TEST

START_TEST(a_place_that_cannot_be_written_is_harmless)
{
    scratch_write(scratch_path("file"), "", 0);
    const char *places[] = {NULL, "", scratch_path("file"), scratch_path("file/below"),
                            scratch_format("%5000s", "long")};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        cache = places[i];
        ck_assert_int_eq(store("key", PROGRAM), CLATCH_ERROR_IO);
        ck_assert_str_eq(load("key"), "miss");
    }
}
END_TEST

START_TEST(a_store_with_no_room_keeps_the_old_entry)
{
    store("key", PROGRAM);
    ck_assert_int_eq(setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20}), 0);
    ck_assert_int_eq(store("key", scratch_format("%*s", 1 << 20, "")), CLATCH_ERROR_IO);
    ck_assert_str_eq(load("key"), PROGRAM);
    only_entry();
}
END_TEST

START_TEST(sizes_past_the_limits_are_refused)
{
    const char *key = "key";
    const size_t sizes[] = {0, DISK_CACHE_MAX_ENTRY_BYTES, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        ck_assert_int_eq(disk_cache_store(cache, &key, 1, (const unsigned char *)"", sizes[i]),
                         CLATCH_ERROR_INVALID_ARGUMENT);
}
END_TEST

/* Writer n stores 1000 n bytes of value n. Returns its argument if it only ever saw whole ones. */
static void *store_and_load(void *writer)
{
    const char *key = "shared";
    const size_t number = *(const size_t *)writer;
    unsigned char program[8000];
    memset(program, (int)number, sizeof program);
    for (int round = 0; round < 50; round++) {
        unsigned char *data;
        size_t size;
        if (disk_cache_store(cache, &key, 1, program, 1000 * number) != CLATCH_OK ||
            !disk_cache_load(cache, &key, 1, &data, &size))
            return NULL;
        const bool is_whole =
            size == (size_t)1000 * data[0] && memcmp(data, data + 1, size - 1) == 0;
        free(data);
        if (!is_whole)
            return NULL;
    }
    return writer;
}

static bool work_on_two_threads(int process)
{
    size_t writers[] = {2 * (size_t)process + 1, 2 * (size_t)process + 2};
    pthread_t thread;
    void *other = NULL;
    if (pthread_create(&thread, NULL, store_and_load, &writers[0]) != 0)
        return false;
    const void *own = store_and_load(&writers[1]);
    return pthread_join(thread, &other) == 0 && own && other;
}

START_TEST(processes_and_threads_share_an_entry)
{
    run_in_processes(4, work_on_two_threads);
    only_entry();
}
END_TEST

int main(void)
{
    Suite *suite = suite_create("disk cache");
    TCase *tests = suite_add_case(suite, "disk cache");
    tcase_add_checked_fixture(tests, setup, scratch_remove);
    tcase_add_test(tests, a_program_comes_back_and_can_be_replaced);
    tcase_add_test(tests, every_part_of_the_key_counts);
    tcase_add_test(tests, every_cut_and_every_flipped_bit_is_a_miss);
    tcase_add_test(tests, a_foreign_file_is_a_miss);
    tcase_add_test(tests, folders_and_files_are_private_under_any_umask);
    tcase_add_loop_test(tests, a_folder_that_others_can_write_is_not_used, 0,
                        COUNT_OF(folder_modes));
    tcase_add_test(tests, a_file_that_others_can_write_is_a_miss);
    tcase_add_test(tests, the_entries_used_longest_ago_go_first);
    tcase_add_test(tests, a_place_that_cannot_be_written_is_harmless);
    tcase_add_test(tests, a_store_with_no_room_keeps_the_old_entry);
    tcase_add_test(tests, sizes_past_the_limits_are_refused);
    tcase_add_test(tests, processes_and_threads_share_an_entry);
    return suite_run(suite);
}
