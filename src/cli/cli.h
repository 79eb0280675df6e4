/* What the command line asks for, and the commands that answer it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Scripts depend on these numbers. */
enum exit_code {
    CODE_OK = 0,
    CODE_CASE_FAILED = 1,
    CODE_USAGE = 2,
    CODE_NO_DEVICE = 3,
    CODE_ERROR = 4,
    /* As a shell has them. */
    CODE_CANNOT_RUN = 126,
    CODE_NO_PROGRAM = 127,
    CODE_INTERRUPTED = 130,
};

enum bench_size {
    SIZE_AUTO,
    SIZE_SMALL,
    SIZE_MEDIUM,
    SIZE_LARGE,
};

struct request {
    const char *command;
    /* NULL leaves the choice to the environment. */
    const char *device;
    const char *tier;
    /* For `report`: the file, or NULL. */
    const char *output;
    char **patterns;
    size_t pattern_count;
    /* For `run`: a name and arguments, up to a NULL. */
    char **program;
    uint32_t seed;
    enum bench_size size;
    bool json;
    bool list;
};

enum exit_code run_info(const struct request *request);
enum exit_code run_check(const struct request *request);
enum exit_code run_bench(const struct request *request);
enum exit_code run_tune(const struct request *request);
enum exit_code run_report(const struct request *request);
enum exit_code run_program(const struct request *request);

/* Ends the program, with CODE_ERROR instead if its output cannot be written. */
_Noreturn void finish(enum exit_code code);

const char *bench_size_name(enum bench_size size);
