/* Reads the command line and runs one command. */
#include "base/numbers.h"
#include "base/os/process.h"
#include "base/typed_text.h"
#include "cli/cli.h"
#include "cli/output.h"

#include <clatch/status.h>

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const struct flag {
    const char *name;
    /* Only "d" and "h" are also short options. */
    unsigned char letter;
    const char *value;
    const char *help;
} flags[] = {
    {"device", 'd', "DEVICE", "auto, cpu, gpu, opencl, an id or index, or part of a name"},
    {"tier", 't', "TIER", "the highest kernel tier to use, such as portable"},
    {"list", 'l', NULL, "name the cases instead of running them"},
    {"seed", 's', "NUMBER", "the seed of the random inputs (default 1)"},
    {"size", 'z', "SIZE", "small, medium or large (the default suits the device)"},
    {"output", 'o', "FILE", "the file to write (default clatch-report.json)"},
    {"json", 'j', NULL, "print one JSON object"},
    {"help", 'h', NULL, "show this help"},
    {"version", 'v', NULL, "show the version"},
};

static const struct command {
    const char *name;
    enum exit_code (*run)(const struct request *);
    /* The flags that it takes. With --seed come arguments that pick cases. */
    const char *letters;
    const char *summary;
    const char *help;
} commands[] = {
    {"info", run_info, "dtjh", "show the devices, their kernel tiers and the search for drivers",
     "Shows each device with its capabilities and kernel tiers, what the search for\n"
     "drivers tried, and which device programs will get."},
    {"check", run_check, "dtlsjh", "run each op on a device and compare it with the CPU",
     "Runs each op on the device, with no fallback, and compares the result with the\n"
     "CPU device's. A case also fails if it leaves part of its output unwritten or\n"
     "writes outside it."},
    {"bench", run_bench, "dtlszjh", "time ops and compare them with the device's ceilings",
     "Times ops on the device and checks their results. Speeds are shown as a share of\n"
     "a measured ceiling: a large copy, or the best large GEMM in the same type."},
    {"tune", run_tune, "dtjh", "find and store the fastest kernel sizes for a device",
     "Searches tile and group sizes on the device, rejects those with wrong results,\n"
     "and stores the winners in the cache folder (CLATCH_CACHE_DIR). Ctrl-C stops the\n"
     "search and keeps the winners so far."},
    {"report", run_report, "dtszojh", "write a device's checks, tiers and timings for a bug report",
     "Runs the cases of check and bench, and writes their results and the device's\n"
     "tiers to one JSON file. It holds no paths, and no names of users or machines."},
    {"run", run_program, "dth", "start llama.cpp or another ggml host on Clatch's devices",
     "Starts a program with Clatch's ggml backend in place, and ends with its exit\n"
     "code. The program must use ggml as a shared library."},
};

struct command_line {
    struct request request;
    const struct command *command;
    /* By a flag's letter: its value, which is empty if it takes none, or NULL. */
    const char *given[CHAR_MAX];
};

enum {
    /* A word that takes more edits to become a name is no slip for it. */
    MAX_SLIP = 2
};

static bool takes_cases(const struct command *command)
{
    return strchr(command->letters, 's') != NULL;
}

static bool takes_program(const struct command *command)
{
    return command && command->run == run_program;
}

static void print_overview(void)
{
    puts("Usage: clatch COMMAND [OPTION]...\n\n"
         "Inspects, checks, times and tunes the devices that Clatch runs tensor ops on.\n\n"
         "Commands:");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-6s  %s\n", commands[i].name, commands[i].summary);
    puts("\nEach takes --device and --help, and all but run take --json.\n"
         "'clatch --version' shows the version.\n\n"
         "Exit codes: 0 success, 1 a case failed, 2 wrong usage, 3 no such device,\n"
         "4 another error, 130 interrupted.");
}

static void print_help(const struct command *command)
{
    printf("Usage: clatch %s [OPTION]...%s\n\n%s\n\n", command->name,
           takes_cases(command)     ? " [CASES]..."
           : takes_program(command) ? " [--] PROGRAM [ARGUMENT]..."
                                    : "",
           command->help);
    if (takes_cases(command))
        puts("CASES picks the cases whose names have all of its words: gemm, f16, gemm.f16 or\n"
             "'gemv.q*'. Without it, all cases run.\n");
    puts("Options:");
    struct table table = {.alignment = "ll", .indent = 2};
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++)
        if (strchr(command->letters, flag->letter))
            TABLE_ROW(&table, text_format("--%s %s", flag->name, flag->value ? flag->value : ""),
                      flag->help);
    table_print(&table);
}

static _Noreturn void refuse(const struct command_line *line, const char *message)
{
    print_line(stderr, "clatch: %s", message);
    print_line(stderr, "Try 'clatch %s%s--help'.", line->command ? line->command->name : "",
               line->command ? " " : "");
    finish(CODE_USAGE);
}

#define REFUSE(line, ...) refuse(line, text_format(__VA_ARGS__))

/* Whether so many letters that are added, dropped or changed can turn one word into the other. */
static bool is_within(int edits, const char *a, const char *b)
{
    for (; *a && tolower((unsigned char)*a) == tolower((unsigned char)*b); a++)
        b++;
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= (size_t)edits;
    return edits > 0 && (is_within(edits - 1, a + 1, b) || is_within(edits - 1, a, b + 1) ||
                         is_within(edits - 1, a + 1, b + 1));
}

static const struct command *find_command(const struct command_line *line, const char *word)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (same_word(word, commands[i].name))
            return &commands[i];
    for (int edits = 1; edits <= MAX_SLIP; edits++)
        for (size_t i = 0; i < COUNT_OF(commands); i++)
            if (is_within(edits, word, commands[i].name))
                REFUSE(line, "unknown command '%s'; did you mean '%s'?", word, commands[i].name);
    REFUSE(line, "unknown command '%s'", word);
}

static void read_word(struct command_line *line, char *word)
{
    if (line->command && !takes_cases(line->command))
        REFUSE(line, "%s takes no argument like '%s'; name a device with --device",
               line->command->name, word);
    if (line->command)
        line->request.patterns[line->request.pattern_count++] = word;
    else if (same_word(word, "help"))
        line->given['h'] = "";
    else
        line->command = find_command(line, word);
}

static uint32_t read_seed(const struct command_line *line, const char *text)
{
    char *end;
    const long long seed = strtoll(text, &end, 10);
    if (end == text || *end || seed < 0 || seed > UINT32_MAX)
        REFUSE(line, "--seed takes a whole number from 0 to %u, not '%s'", UINT32_MAX, text);
    return (uint32_t)seed;
}

static enum bench_size read_size(const struct command_line *line, const char *text)
{
    for (enum bench_size size = SIZE_AUTO; size <= SIZE_LARGE; size++)
        if (same_word(text, bench_size_name(size)))
            return size;
    REFUSE(line, "--size takes small, medium or large, not '%s'", text);
}

static _Noreturn void refuse_option(const struct command_line *line, char *argument)
{
    argument[strcspn(argument, "=")] = '\0';
    for (int edits = 0; edits <= MAX_SLIP; edits++)
        for (size_t i = 0; i < COUNT_OF(flags); i++)
            if (is_within(edits, argument + strspn(argument, "-"), flags[i].name))
                REFUSE(line, "unknown option '%s'; did you mean '--%s'?", argument, flags[i].name);
    REFUSE(line, "unknown option '%s'", argument);
}

/* The one flag whose name begins so, or NULL. */
static const struct flag *find_flag(const char *start, size_t length)
{
    const struct flag *found = NULL;
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        if (strncmp(flag->name, start, length) != 0)
            continue;
        if (found)
            return NULL;
        found = flag;
    }
    return found;
}

/* A value follows "--name=" or a short option directly, or is the next argument. */
static void read_option(struct command_line *line, char *argument, char ***rest)
{
    const bool is_long = argument[1] == '-';
    char *name = argument + 1 + is_long, *end = name + (is_long ? strcspn(name, "=") : 1);
    const struct flag *flag =
        is_long || strchr("dh", *name) ? find_flag(name, (size_t)(end - name)) : NULL;
    if (!flag || (!is_long && !flag->value && *end))
        refuse_option(line, argument);
    if (!flag->value && *end)
        REFUSE(line, "--%s takes no value", flag->name);
    if (flag->value && !*end && !**rest)
        REFUSE(line, "%s needs a value", argument);
    const char *value = flag->value && !*end ? *(*rest)++ : end + (is_long && *end);
    line->given[flag->letter] = value;
    if (flag->letter == 's')
        line->request.seed = read_seed(line, text_trim(value));
    if (flag->letter == 'z')
        line->request.size = read_size(line, text_trim(value));
}

static void read_arguments(struct command_line *line, char **rest)
{
    for (bool takes_options = true; *rest;) {
        char *argument = *rest++;
        const bool is_word = !takes_options || argument[0] != '-' || !argument[1];
        if (is_word && takes_program(line->command)) {
            line->request.program = rest - 1;
            return;
        }
        if (is_word)
            read_word(line, text_trim(argument));
        else if (strcmp(argument, "--") == 0)
            takes_options = false;
        else
            read_option(line, argument, &rest);
    }
}

static enum exit_code run(struct command_line *line)
{
    if (!line->command)
        refuse(line, "name a command: info, check, bench, tune, report or run");
    if (takes_program(line->command) && !line->request.program)
        refuse(line, "name a program to run");
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (line->given[flags[i].letter] && !strchr(line->command->letters, flags[i].letter))
            REFUSE(line, "%s has no option --%s", line->command->name, flags[i].name);
    line->request.command = line->command->name;
    line->request.device = line->given['d'];
    line->request.tier = line->given['t'];
    line->request.output = line->given['o'];
    line->request.list = line->given['l'];
    line->request.json = line->given['j'];
    return line->command->run(&line->request);
}

void finish(enum exit_code code)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "clatch: cannot write the output: %s\n", strerror(errno));
        code = CODE_ERROR;
    }
    exit(code);
}

int main(int argc, char **argv)
{
    if (!(argv = program_begin(argv))) {
        fputs("clatch: out of memory\n", stderr);
        return CODE_ERROR;
    }
    /* The patterns take the places of arguments that have been read. */
    struct command_line line = {.request = {.seed = 1, .patterns = argv}};
    read_arguments(&line, argv + (argc > 0));
    if (line.given['v'])
        printf("clatch %s\n", clatch_version());
    else if (line.given['h'] && line.command)
        print_help(line.command);
    else if (line.given['h'])
        print_overview();
    else
        finish(run(&line));
    finish(CODE_OK);
}
