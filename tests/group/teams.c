#include "group/teams.h"

#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define POCL "libpocl.so.2"

enum {
    MAX_TEAMS = 4,
    MAX_CONTEXTS = 8,
};

struct team teams[MAX_TEAMS];
int team_count;

static clatch_context *contexts[MAX_CONTEXTS];
static int context_count;

static void require(clatch_status status)
{
    if (status == CLATCH_ERROR_NO_DEVICE || status == CLATCH_ERROR_UNSUPPORTED)
        skip_or_fail(clatch_last_error());
    if (status != CLATCH_OK) {
        printf("FAIL: %s\n", clatch_last_error());
        exit(EXIT_FAILURE);
    }
}

/* With a parent, the context has three parts of it. */
static clatch_context *open_context(clatch_context_options options, clatch_device *parent)
{
    options.size = sizeof options;
    options.strict = 1;
    clatch_context **context = &contexts[context_count++];
    require(parent ? clatch_context_create_sub_devices(&options, parent, MAX_MEMBERS,
                                                       (const uint32_t[]){1, 1, 1}, context)
                   : clatch_context_create(&options, context));
    return *context;
}

#define OPEN_DEVICE(...) \
    clatch_context_default_device(open_context((clatch_context_options){__VA_ARGS__}, NULL))

/* A NULL third member makes a team of two. */
static struct team *add_team(const char *name, clatch_device *home, clatch_device *first,
                             clatch_device *second, clatch_device *third)
{
    struct team *team = &teams[team_count++];
    *team = (struct team){.name = name, .member_count = third ? 3 : 2};
    require(clatch_group_create(team->member_count, (clatch_device *[]){first, second, third},
                                &team->group));
    require(clatch_stream_create(home, &team->home));
    return team;
}

static void open_cpu_teams(void)
{
    clatch_device *home = OPEN_DEVICE(.device = "cpu", .cpu_threads = 1);
    add_team("three CPU contexts", home, OPEN_DEVICE(.device = "cpu", .cpu_threads = 2), home,
             OPEN_DEVICE(.device = "cpu", .tier = "portable", .cpu_threads = 1))
        ->shares_memory = true;
}

static void open_sub_device_teams(void)
{
    setenv("POCL_MAX_PTHREAD_COUNT", "3", 1);
    clatch_device *parent = OPEN_DEVICE(.device = "opencl", .opencl_library = POCL);
    static const char *const kinds[] = {"buffer", "fine-svm", "coarse-svm"};
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        clatch_context *context =
            open_context((clatch_context_options){.memory = kinds[kind]}, parent);
        clatch_device *home = clatch_context_device(context, 1);
        /* The CPU device, which comes after the parts, reaches fine SVM too. */
        struct team *team = add_team(kinds[kind], home, clatch_context_device(context, 0), home,
                                     clatch_context_device(context, kind == 1 ? 3 : 2));
        team->shares_memory = true;
        team->shares_buffers = kind == 0;
    }
}

static void open_device_teams(void)
{
    setenv("POCL_DEVICES", "pthread pthread", 1);
    clatch_context *context = open_context(
        (clatch_context_options){.device = "opencl:1", .opencl_library = POCL, .memory = "buffer"},
        NULL);
    clatch_device *first = clatch_context_device(context, 0),
                  *second = clatch_context_device(context, 1),
                  *cpu = clatch_context_device(context, 2);
    add_team("two of one name and the CPU", first, first, second, cpu);
    add_team("tensors on the CPU, which is no member", cpu, second,
             OPEN_DEVICE(.device = "opencl:0", .opencl_library = POCL), NULL);
}

/* Debian does not register Oclgrind, which above -O1 miscomputes some comparisons. */
static void open_platform_teams(void)
{
    setenv("OCLGRIND_BUILD_OPTIONS", "-O1", 1);
    clatch_device *pocl = OPEN_DEVICE(.device = "opencl", .opencl_library = POCL);
    add_team("PoCL and Oclgrind", pocl, pocl,
             OPEN_DEVICE(.device = "oclgrind",
                         .opencl_library = "/usr/lib/oclgrind/liboclgrind-rt-icd.so"),
             NULL);
}

bool teams_open(const char *run)
{
    if (strcmp(run, "cpu") == 0)
        open_cpu_teams();
    if (strcmp(run, "sub-devices") == 0)
        open_sub_device_teams();
    if (strcmp(run, "devices") == 0)
        open_device_teams();
    if (strcmp(run, "platforms") == 0)
        open_platform_teams();
    /* The teams keep the contexts alive. */
    while (context_count)
        clatch_context_release(contexts[--context_count]);
    return team_count > 0;
}

void teams_close(void)
{
    while (team_count) {
        clatch_stream_release(teams[--team_count].home);
        clatch_group_release(teams[team_count].group);
    }
}

const struct team *team_use(int index)
{
    test_stream_exchange(teams[index].home);
    return &teams[index];
}

void team_set_shares(const struct team *team, const double *weights)
{
    for (int kind = CLATCH_WORK_ELEMENTWISE; kind <= CLATCH_WORK_CONV2D; kind++)
        ck_assert_ok(clatch_group_set_shares(team->group, kind, team->member_count, weights));
}

uint64_t team_bytes_copied(const struct team *team)
{
    return clatch_group_counter(team->group, CLATCH_GROUP_BYTES_COPIED);
}
