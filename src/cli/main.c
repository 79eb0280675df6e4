/* Reads the command line and runs one command. */
#include "base/numbers.h"
#include "base/typed_text.h"
#include "cli/cli.h"
#include "cli/table.h"

#include <clatch/status.h>

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const struct flag {
    const char *name;
    /* Only "d" and "h" are also short options. */
    char letter;
    const char *value;
    const char *help;
} flags[] = {
    {"device", 'd', "DEVICE", "auto, cpu, gpu, opencl, an id or index, or part of a name"},
    {"tier", 't', "TIER", "the highest kernel tier to use, such as portable"},
    {"list", 'l', NULL, "name the cases instead of running them"},
    {"seed", 's', "NUMBER", "the seed of the random inputs (default 1)"},
    {"size", 'z', "SIZE", "small, medium or large (the default suits the device)"},
    {"json", 'j', NULL, "print one JSON object"},
    {"help", 'h', NULL, "show this help"},
    {"version", 'v', NULL, "show the version"},
};

static const struct command {
    const char *name;
    enum exit_code (*run)(const struct request *);
    /* The flags that it takes. With --list come arguments that pick cases. */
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
};

struct command_line {
    struct request request;
    const struct command *command;
    bool given[COUNT_OF(flags)];
    bool help;
    bool version;
};

static bool takes_cases(const struct command *command)
{
    return strchr(command->letters, 'l') != NULL;
}

static void print_overview(void)
{
    puts("Usage: clatch COMMAND [OPTION]...\n\n"
         "Inspects, checks, times and tunes the devices that Clatch runs tensor ops on.\n\n"
         "Commands:");
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        printf("  %-5s  %s\n", commands[i].name, commands[i].summary);
    puts("\nEach takes --device, --json and --help. 'clatch --version' shows the version.\n\n"
         "Exit codes: 0 success, 1 a case failed, 2 wrong usage, 3 no such device,\n"
         "4 another error, 130 interrupted.");
}

static void print_help(const struct command *command)
{
    printf("Usage: clatch %s [OPTION]...%s\n\n%s\n\n", command->name,
           takes_cases(command) ? " [CASES]..." : "", command->help);
    if (takes_cases(command))
        puts("CASES picks the cases whose names have all of its words: gemm, f16, gemm.f16 or\n"
             "'gemv.q*'. Without it, all cases run.\n");
    puts("Options:");
    struct table table = {.alignment = "ll", .indent = 2};
    for (const struct flag *flag = flags; flag < flags + COUNT_OF(flags); flag++) {
        if (strchr(command->letters, flag->letter)) {
            table_add(&table, "--%s %s", flag->name, flag->value ? flag->value : "");
            table_add(&table, "%s", flag->help);
        }
    }
    table_print(&table);
}

/* Always returns false. */
static PRINTF_LIKE(2) bool refuse(const struct command_line *line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = text_printable(format, arguments);
    va_end(arguments);
    fprintf(stderr, "clatch: %s\nTry 'clatch %s%s--help'.\n", message,
            line->command ? line->command->name : "", line->command ? " " : "");
    free(message);
    return false;
}

static bool read_command(struct command_line *line, const char *word)
{
    struct suggestion suggestion = {.word = word};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (same_word(word, commands[i].name)) {
            line->command = &commands[i];
            line->request.command = commands[i].name;
            return true;
        }
        suggestion_offer(&suggestion, commands[i].name);
    }
    if (suggestion.best)
        return refuse(line, "unknown command '%s'; did you mean '%s'?", word, suggestion.best);
    return refuse(line, "unknown command '%s'", word);
}

static bool read_word(struct command_line *line, char *word)
{
    if (line->command && !takes_cases(line->command))
        return refuse(line, "%s takes no argument like '%s'; name a device with --device",
                      line->command->name, word);
    if (line->command)
        line->request.patterns[line->request.pattern_count++] = word;
    else if (same_word(word, "help"))
        line->help = true;
    else
        return read_command(line, word);
    return true;
}

static bool read_seed(struct command_line *line, const char *text)
{
    char *end;
    const long long seed = strtoll(text, &end, 10);
    if (end == text || *end || seed < 0 || seed > UINT32_MAX)
        return refuse(line, "--seed takes a whole number from 0 to %u, not '%s'", UINT32_MAX, text);
    line->request.seed = (uint32_t)seed;
    return true;
}

static bool read_size(struct command_line *line, const char *text)
{
    for (enum bench_size size = SIZE_AUTO; size <= SIZE_LARGE; size++) {
        if (same_word(text, bench_size_name(size))) {
            line->request.size = size;
            return true;
        }
    }
    return refuse(line, "--size takes small, medium or large, not '%s'", text);
}

static bool refuse_option(const struct command_line *line, char *argument)
{
    argument[strcspn(argument, "=")] = '\0';
    struct suggestion suggestion = {.word = argument + strspn(argument, "-")};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        suggestion_offer(&suggestion, flags[i].name);
    if (!suggestion.best)
        return refuse(line, "unknown option '%s'", argument);
    return refuse(line, "unknown option '%s'; did you mean '--%s'?", argument, suggestion.best);
}

static bool take_flag(struct command_line *line, const struct flag *flag, char *value)
{
    line->given[flag - flags] = true;
    switch (flag->letter) {
    case 'd':
        line->request.device = value;
        return true;
    case 't':
        line->request.tier = value;
        return true;
    case 'l':
        return line->request.list = true;
    case 's':
        return read_seed(line, text_trim(value));
    case 'z':
        return read_size(line, text_trim(value));
    case 'j':
        return line->request.json = true;
    case 'h':
        return line->help = true;
    default:
        return line->version = true;
    }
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
static bool read_option(struct command_line *line, char *argument, char ***rest)
{
    const bool is_long = argument[1] == '-';
    char *name = argument + 1 + is_long, *end = name + (is_long ? strcspn(name, "=") : 1);
    const struct flag *flag =
        is_long || strchr("dh", *name) ? find_flag(name, (size_t)(end - name)) : NULL;
    if (!flag || (!is_long && !flag->value && *end))
        return refuse_option(line, argument);
    if (!flag->value && *end)
        return refuse(line, "--%s takes no value", flag->name);
    if (flag->value && !*end && !**rest)
        return refuse(line, "%s needs a value", argument);
    return take_flag(line, flag, flag->value && !*end ? *(*rest)++ : end + (is_long && *end));
}

static bool read_arguments(struct command_line *line, char **rest)
{
    for (bool takes_options = true; *rest;) {
        char *argument = *rest++;
        const bool is_option = takes_options && argument[0] == '-' && argument[1];
        if (is_option && strcmp(argument, "--") == 0)
            takes_options = false;
        else if (!(is_option ? read_option(line, argument, &rest)
                             : read_word(line, text_trim(argument))))
            return false;
    }
    return true;
}

static bool can_run(const struct command_line *line)
{
    if (!line->command)
        return refuse(line, "name a command: info, check, bench or tune");
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        if (line->given[i] && !strchr(line->command->letters, flags[i].letter))
            return refuse(line, "%s has no option --%s", line->command->name, flags[i].name);
    return true;
}

static enum exit_code run(const struct command_line *line)
{
    if (line->version)
        printf("clatch %s\n", clatch_version());
    else if (line->help && line->command)
        print_help(line->command);
    else if (line->help)
        print_overview();
    else
        return can_run(line) && line->command ? line->command->run(&line->request) : CODE_USAGE;
    return CODE_OK;
}

int main(int argc, char **argv)
{
    struct command_line line = {.request.seed = 1};
    line.request.patterns = resize_array(NULL, (size_t)argc, sizeof(char *));
    const enum exit_code code = read_arguments(&line, argv + (argc > 0)) ? run(&line) : CODE_USAGE;
    free(line.request.patterns);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "clatch: cannot write the output: %s\n", strerror(errno));
        return CODE_ERROR;
    }
    return code;
}
