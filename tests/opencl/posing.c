#include "posing.h"

#include "base/hash.h"
#include "opencl/ops/dispatch.h"
#include "opencl/runtime/builder.h"
#include "opencl/targets/race.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct posing posing;
clatch_backend_device card;
clatch_memory *const somewhere = (clatch_memory *)&card;

void note_failure(const char *message)
{
    printf("FAILED: %s\n", message);
    posing.has_failed = true;
}

static void note_warning(void *user_data, clatch_log_level level, const char *message)
{
    (void)user_data;
    if (level <= CLATCH_LOG_WARNING)
        note_failure(message);
}

static cl_int release_nothing(cl_program program)
{
    (void)program;
    return CL_SUCCESS;
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *error)
{
    (void)name;
    *error = CL_SUCCESS;
    return (cl_kernel)program;
}

static cl_int describe_kernel(cl_kernel kernel, cl_device_id device, cl_uint what, size_t room,
                              void *out, size_t *needed)
{
    (void)kernel, (void)device, (void)needed;
    memset(out, 0, room);
    if (what == CL_KERNEL_WORK_GROUP_SIZE)
        *(size_t *)out = (size_t)card.group_limit;
    return CL_SUCCESS;
}

static cl_int release_kernel(cl_kernel kernel)
{
    return release_nothing((cl_program)kernel);
}

const clatch_backend_config posed_config = {.log = note_warning};
clatch_cl_api posed_api = {.clReleaseProgram = release_nothing,
                           .clCreateKernel = create_kernel,
                           .clGetKernelWorkGroupInfo = describe_kernel,
                           .clReleaseKernel = release_kernel};

static void print_launch(struct launch *launch)
{
    const struct variant *variant = &launch->variant;
    const uint64_t arguments =
        hash_mix(hash_bytes(launch_params(launch), variant->family->params_bytes),
                 hash_bytes(&launch->layout, sizeof launch->layout));
    printf("  %s, variant %zu, %" PRId64 " groups of %d, arguments %016" PRIx64 ":",
           variant->family->name, launch->program->number, launch->groups, variant->group,
           arguments);
    for (int i = 0; i < variant->define_count; i++)
        printf(" %s=%" PRId64, variant->defines[i].name, variant->defines[i].value);
    putchar('\n');
}

static clatch_status show(const char *kernel, clatch_task task, const struct forced *forced)
{
    struct recipe recipe = {.device = &card, .forced = forced, .wants_chains = posing.wants_chains};
    clatch_status status = dispatch(&recipe, &task);
    for (size_t i = 0; status == CLATCH_OK && i < recipe.count; i++) {
        print_launch(&recipe.launches[i]);
        if (kernel && strcmp(kernel, recipe.launches[i].variant.family->name) == 0)
            kernel = NULL;
    }
    recipe_free(&recipe);
    TRY(status);
    return kernel ? FAIL(CLATCH_ERROR_UNSUPPORTED, "there is no launch of %s", kernel) : CLATCH_OK;
}

/* The linker puts these in the place of the plugin's own. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
clatch_status __wrap_build_program(const struct build *build, cl_program *program);
clatch_status __wrap_trial_run(clatch_backend_device *device, const struct trial_shape *shape,
                               const struct forced *forced);
clatch_status __wrap_race(clatch_backend_device *device, const struct trial_shape *shape,
                          const struct forced *contender, double *gain);

clatch_status __wrap_build_program(const struct build *build, cl_program *program)
{
    *program = (cl_program)&card;
    if (!posing.folder)
        return CLATCH_OK;
    char path[1024];
    snprintf(path, sizeof path, "%s/%zu.cl", posing.folder, card.program_count - 1);
    FILE *file = fopen(path, "w");
    if (file)
        fprintf(file, "/* Options: %s */\n", build->key[OPTIONS_PART]);
    for (size_t i = FIRST_SOURCE_PART; file && i < build->key_count; i++)
        fputs(build->key[i], file);
    if (!file || fclose(file))
        note_failure(path);
    return CLATCH_OK;
}

clatch_status __wrap_trial_run(clatch_backend_device *device, const struct trial_shape *shape,
                               const struct forced *forced)
{
    (void)device;
    clatch_task task = shape->kind->task(shape);
    for (int place = 0; place < task.operand_count; place++)
        task.operands[place].memory = task.operands[place].dtype ? somewhere : NULL;
    printf("%s of %s\n", shape->tolerance == ONLY_TIMED ? "race" : "self-test",
           forced->tested->name);
    return show(NULL, task, forced);
}

clatch_status __wrap_race(clatch_backend_device *device, const struct trial_shape *shape,
                          const struct forced *contender, double *gain)
{
    posing.races++;
    *gain = posing.gain_of ? posing.gain_of(contender->tested) : 2;
    const clatch_status status = __wrap_trial_run(device, shape, contender);
    if (status != CLATCH_OK)
        note_failure(error_message());
    return status;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void expect(const char *kernel, clatch_task task)
{
    printf("task for %s\n", kernel ? kernel : "any kernel");
    if (show(kernel, task, NULL) != CLATCH_OK)
        note_failure(error_message());
}

clatch_status describe_gpu(const struct vendor_gpu *gpu)
{
    cl_device_id id = (cl_device_id)gpu;
    const clatch_cl_platform platform = {
        .size = sizeof platform,
        .name = is_amds(gpu) ? "AMD Accelerated Parallel Processing" : "Intel(R) OpenCL Graphics",
        .version = is_amds(gpu) ? "OpenCL 2.1 AMD-APP (3602.0)" : "OpenCL 3.0 ",
        .api = &posed_api,
        .device_count = 1,
        .devices = &id};
    posed_api.clGetDeviceInfo = answer_as_gpu;
    posed_api.groups = CLATCH_CL_GROUP_SUB_GROUPS;
    return device_init(&card, &posed_config, &platform, id, 0);
}

void allow_tiers(enum tier highest)
{
    targets_release(&card);
    choices_load(&card);
    if (targets_create(&card, highest) != CLATCH_OK)
        abort();
}

void show_self_tests(void)
{
    for (size_t tier = 0; tier < TIER_COUNT; tier++)
        tier_info(&card, tier);
}

void stop_posing(void)
{
    targets_release(&card);
    card.verdicts = NULL;
    programs_release(&card);
}
