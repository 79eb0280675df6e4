/* Drivers that crash, exit or hang, and the helper process that keeps them from the host. */
#include "base/numbers.h"
#include "fake/machine.h"
#include "fake/scratch.h"
#include "loader/outcome.h"
#include "support/suite.h"

#include <errno.h>
#include <fenv.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static clatch_loader *loader;

static void setup(void)
{
    machine_setup();
    /* Only a hang should meet the limit, however slow the machine is. */
    setenv("CLATCH_PROBE_SECONDS", "600", true);
}

static void teardown(void)
{
    clatch_loader_release(loader);
    scratch_remove();
}

static const char *install(const char *name)
{
    size_t size;
    const char *path = scratch_path(name),
               *bytes = scratch_read(TEST_LIBRARY_DIR "/fake-harmful.so", &size);
    unlink(path);
    scratch_write(path, bytes, size);
    return path;
}

static void register_driver(const char *name)
{
    machine_register(name, install(name));
}

static int load_count(const char *name)
{
    struct stat log = {0};
    stat(scratch_path(scratch_format("%s.loads", name)), &log);
    return (int)log.st_size;
}

static const char *search(void)
{
    clatch_loader_release(loader);
    ck_assert_int_eq(clatch_loader_create(NULL, &loader), CLATCH_OK);
    return platform_names(loader);
}

static const struct {
    const char *name, *complaint;
} harms[] = {
    {"crash-on-load", "it crashed (Segmentation fault)"},
    {"crash-on-platforms", "it crashed"},
    {"crash-on-devices", "it crashed"},
    {"exit-on-load", "it exited with status 0"},
    {"exit-on-devices", "it exited with status 0"},
    {"hang-on-load", "it did not answer within 7."},
    {"hang-on-devices", "it did not answer within"},
};

START_TEST(only_the_harmful_driver_is_left_out)
{
    if (strstr(harms[_i].name, "hang"))
        setenv("CLATCH_PROBE_SECONDS", strstr(harms[_i].name, "load") ? "" : " 8 ", true);
    register_driver("a");
    register_driver(harms[_i].name);
    register_driver("z");
    ck_assert_str_eq(search(), "a;z;");
    ck_assert_contains(search_report(loader), scratch_format("%s.icd): left out, because %s",
                                                             harms[_i].name, harms[_i].complaint));
    ck_assert(!machine_has_loaded(harms[_i].name) && !machine_has_loaded("libOpenCL"));
    ck_assert(wait(NULL) < 0 && errno == ECHILD);
}
END_TEST

START_TEST(a_named_library_is_tried_too)
{
    register_driver("crash-on-load");
    setenv("CLATCH_OPENCL_LIBRARY", _i ? SYSTEM_LOADER : scratch_path("crash-on-load"), true);
    ck_assert_str_eq(search(), "");
    ck_assert_contains(clatch_loader_reason(loader), "it crashed");
}
END_TEST

START_TEST(of_two_drivers_that_clash_the_first_stays)
{
    register_driver("a-rival-on-load");
    register_driver("b-rival-on-load");
    ck_assert_str_eq(search(), "a-rival-on-load;");
    ck_assert_str_eq(search(), "a-rival-on-load;");
}
END_TEST

/* The host loads a driver once, so each further load is the helper's. */
START_TEST(a_good_verdict_lasts_until_the_driver_changes)
{
    register_driver("good");
    if (_i)
        register_driver("crash-on-load");
    ck_assert_str_eq(search(), "good;");
    const int loads = load_count("good");
    ck_assert_str_eq(search(), "good;");
    ck_assert_int_eq(load_count("good"), loads);
    install("good");
    ck_assert_str_eq(search(), "good;");
    ck_assert_int_gt(load_count("good"), loads);
}
END_TEST

START_TEST(a_driver_that_appears_later_is_tried)
{
    register_driver("good");
    machine_register("later", scratch_path("crash-on-load"));
    ck_assert_str_eq(search(), "good;");
    install("crash-on-load");
    ck_assert_str_eq(search(), "good;");
    register_driver("exit-on-load");
    ck_assert_str_eq(search(), "good;");
    ck_assert_contains(search_report(loader), "it exited");
}
END_TEST

START_TEST(a_damaged_or_untrusted_verdict_is_ignored)
{
    register_driver("good");
    search();
    const char *path;
    size_t size;
    ck_assert_uint_eq(scratch_find("cache/drivers/*", &path, 1), 1);
    char *entry = scratch_read(path, &size);
    const int loads = load_count("good");
    if (_i == 0)
        entry[size / 2] ^= 1;
    scratch_write(path, entry, _i == 1 ? size / 2 : size);
    if (_i >= 2)
        chmod(_i == 2 ? path : scratch_path("cache/drivers"), 0777);
    ck_assert_str_eq(search(), "good;");
    ck_assert_int_eq(load_count("good"), loads + 1);
}
END_TEST

START_TEST(the_probe_can_be_switched_off)
{
    register_driver("good");
    clatch_loader_options options = CLATCH_LOADER_OPTIONS_INIT;
    options.probe_seconds = _i ? -1 : 0;
    setenv("CLATCH_PROBE", _i ? "1" : " OFF ", true);
    ck_assert_int_eq(clatch_loader_create(&options, &loader), CLATCH_OK);
    ck_assert_str_eq(platform_names(loader), "good;");
    ck_assert_int_eq(load_count("good"), 1);
}
END_TEST

START_TEST(bad_settings_are_named)
{
    static const char *const settings[][2] = {{"CLATCH_PROBE", "maybe"},
                                              {"CLATCH_PROBE_SECONDS", "0"},
                                              {"CLATCH_PROBE_SECONDS", "2.5"},
                                              {"CLATCH_PROBE_SECONDS", "99999999999999999999"}};
    setenv(settings[_i][0], settings[_i][1], true);
    ck_assert_int_eq(clatch_loader_create(NULL, &loader), CLATCH_ERROR_INVALID_ARGUMENT);
    ck_assert_contains(clatch_loader_last_error(), settings[_i][0]);
    ck_assert_contains(clatch_loader_last_error(), settings[_i][1]);
}
END_TEST

static void reap_children(int number)
{
    (void)number;
    const int saved = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = saved;
}

enum oddity {
    IGNORES_CHILDREN,
    REAPS_CHILDREN,
    BLOCKS_SIGNALS,
    IS_INTERRUPTED,
    HAS_NO_STANDARD_FILES,
    HAS_NO_WORKING_FOLDER,
    HAS_NO_CACHE,
    ODDITY_COUNT
};

static void become(enum oddity oddity)
{
    const struct sigaction reap = {.sa_handler = reap_children};
    sigset_t all;
    sigfillset(&all);
    switch (oddity) {
    case IGNORES_CHILDREN:
        signal(SIGCHLD, SIG_IGN);
        break;
    case REAPS_CHILDREN:
        sigaction(SIGCHLD, &reap, NULL);
        break;
    case BLOCKS_SIGNALS:
        sigprocmask(SIG_BLOCK, &all, NULL);
        break;
    case IS_INTERRUPTED:
        sigaction(SIGALRM, &reap, NULL);
        setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
        break;
    case HAS_NO_STANDARD_FILES:
        for (int file = 0; file <= STDERR_FILENO; file++)
            close(file);
        break;
    case HAS_NO_WORKING_FOLDER:
        setenv("CLATCH_CACHE_DIR", "relative", true);
        ck_assert(!mkdir(scratch_path("gone"), S_IRWXU) && !chdir(scratch_path("gone")) &&
                  !rmdir(scratch_path("gone")));
        break;
    default:
        scratch_write(scratch_path("cache"), "", 0);
    }
}

START_TEST(the_probe_works_in_any_host)
{
    register_driver("crash-on-devices");
    register_driver("good $(driver) 'é' %s");
    become(_i);
    ck_assert_str_eq(search(), "good $(driver) 'é' %s;");
    ck_assert_contains(search_report(loader), "it crashed");
}
END_TEST

static bool finds_the_good_driver(int index)
{
    (void)index;
    return strcmp(search(), "good;") == 0;
}

START_TEST(processes_share_the_verdicts)
{
    register_driver("crash-on-load");
    register_driver("good");
    run_in_processes(6, finds_the_good_driver);
    ck_assert_uint_eq(scratch_find("cache/drivers/*", NULL, 0), 1);
}
END_TEST

START_TEST(what_a_driver_does_to_the_process_is_undone)
{
    register_driver("meddle-on-load");
    sigaction(SIGINT, &(struct sigaction){.sa_handler = reap_children}, NULL);
    ck_assert_str_eq(search(), "meddle-on-load;");
    sigset_t blocked;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    ck_assert(!sigismember(&blocked, SIGUSR1));
    ck_assert(signal(SIGINT, SIG_DFL) == reap_children);
    ck_assert_int_eq(fegetround(), FE_TONEAREST);
    ck_assert_str_eq(setlocale(LC_ALL, NULL), "C");
}
END_TEST

int main(void)
{
    machine_require_ocl_icd();
    Suite *suite = suite_create("probe");
    TCase *tests = suite_add_case(suite, "probe");
    tcase_add_checked_fixture(tests, setup, teardown);
    tcase_add_loop_test(tests, only_the_harmful_driver_is_left_out, 0, COUNT_OF(harms));
    tcase_add_loop_test(tests, a_named_library_is_tried_too, 0, 2);
    tcase_add_test(tests, of_two_drivers_that_clash_the_first_stays);
    tcase_add_loop_test(tests, a_good_verdict_lasts_until_the_driver_changes, 0, 2);
    tcase_add_test(tests, a_driver_that_appears_later_is_tried);
    tcase_add_loop_test(tests, a_damaged_or_untrusted_verdict_is_ignored, 0, 4);
    tcase_add_loop_test(tests, the_probe_can_be_switched_off, 0, 2);
    tcase_add_loop_test(tests, bad_settings_are_named, 0, 4);
    tcase_add_loop_test(tests, the_probe_works_in_any_host, 0, ODDITY_COUNT);
    tcase_add_test(tests, processes_share_the_verdicts);
    tcase_add_test(tests, what_a_driver_does_to_the_process_is_undone);
    return suite_run(suite);
}
