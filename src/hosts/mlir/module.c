#include "module.h"
#include "base/os/threads.h"

#include <stdlib.h>
#include <string.h>

/* Some lowerings load and unload around every launch, so unloaded modules are kept for a while. */
enum {
    MAX_UNLOADED_MODULES = 64
};

struct build {
    struct build *next;
    const clatch_device *device;
    clatch_program *program;
    /* In the order of the module's, each made at its first launch. */
    clatch_kernel *kernels[];
};

struct clatch_mlir_module {
    clatch_mlir_module *next;
    size_t loads;
    struct spirv spirv;
    /* Its own lock, so that a slow build holds up no launch from another module. */
    struct mutex builds_lock;
    struct build *builds;
    clatch_mlir_kernel kernels[];
};

static struct mutex lock;
/* The latest to be loaded comes first. */
static clatch_mlir_module *modules;

/* For every device, if `device` is NULL. */
static void drop_builds(clatch_mlir_module *module, const clatch_device *device)
{
    LOCK_SCOPE(&module->builds_lock);
    for (struct build **link = &module->builds; *link;) {
        struct build *build = *link;
        if (device && build->device != device) {
            link = &build->next;
            continue;
        }
        *link = build->next;
        for (size_t i = 0; i < module->spirv.kernel_count; i++)
            clatch_kernel_release(build->kernels[i]);
        clatch_program_release(build->program);
        free(build);
    }
}

static clatch_mlir_module *create_module(const void *code, size_t bytes)
{
    struct spirv spirv;
    const char *refusal = spirv_read(code, bytes, &spirv);
    if (refusal) {
        record_failure("%s", refusal);
        return NULL;
    }
    clatch_mlir_module *module =
        calloc(1, sizeof *module + spirv.kernel_count * sizeof *module->kernels);
    if (!(module || FAIL_NO_HOST_MEMORY())) {
        spirv_release(&spirv);
        return NULL;
    }
    module->spirv = spirv;
    for (size_t i = 0; i < spirv.kernel_count; i++)
        module->kernels[i] = (clatch_mlir_kernel){module, &spirv.kernels[i]};
    return module;
}

static clatch_mlir_module *take_from_cache(const void *code, size_t bytes)
{
    for (clatch_mlir_module **link = &modules; code && *link; link = &(*link)->next) {
        clatch_mlir_module *module = *link;
        if (module->spirv.bytes == bytes && memcmp(module->spirv.words, code, bytes) == 0) {
            *link = module->next;
            return module;
        }
    }
    return NULL;
}

clatch_mlir_module *module_load(const void *code, size_t bytes)
{
    LOCK_SCOPE(&lock);
    clatch_mlir_module *module = take_from_cache(code, bytes);
    if (!module)
        module = create_module(code, bytes);
    if (module) {
        module->loads++;
        module->next = modules;
        modules = module;
    }
    return module;
}

static void trim_cache(void)
{
    size_t unloaded = 0;
    for (clatch_mlir_module **link = &modules; *link;) {
        clatch_mlir_module *module = *link;
        if (module->loads > 0 || ++unloaded <= MAX_UNLOADED_MODULES) {
            link = &module->next;
            continue;
        }
        *link = module->next;
        drop_builds(module, NULL);
        spirv_release(&module->spirv);
        free(module);
    }
}

void module_unload(clatch_mlir_module *module)
{
    LOCK_SCOPE(&lock);
    if (module && (module->loads > 0 || FAIL("the module is not loaded")) && --module->loads == 0)
        trim_cache();
}

void modules_forget_device(const clatch_device *device)
{
    LOCK_SCOPE(&lock);
    for (clatch_mlir_module *module = modules; module; module = module->next)
        drop_builds(module, device);
}

clatch_mlir_kernel *module_find_kernel(clatch_mlir_module *module, const char *name)
{
    if (!module || !name) {
        record_failure("the %s is NULL", module ? "name" : "module");
        return NULL;
    }
    for (size_t i = 0; i < module->spirv.kernel_count; i++)
        if (strcmp(module->spirv.kernels[i].name, name) == 0)
            return &module->kernels[i];
    record_failure("the module has no kernel \"%s\"", name);
    return NULL;
}

static struct build *find_build(clatch_mlir_module *module, clatch_device *device)
{
    for (struct build *build = module->builds; build; build = build->next)
        if (build->device == device)
            return build;
    const struct spirv *spirv = &module->spirv;
    struct build *build = calloc(1, sizeof *build + spirv->kernel_count * sizeof(clatch_kernel *));
    if (!(build || FAIL_NO_HOST_MEMORY()))
        return NULL;
    char *log = NULL;
    if (clatch_program_create(device, CLATCH_CODE_SPIRV, spirv->words, spirv->bytes, NULL, &log,
                              &build->program) != CLATCH_OK) {
        record_failure("%s%s%s", clatch_last_error(), log ? "\n" : "", log ? log : "");
        free(log);
        free(build);
        return NULL;
    }
    build->device = device;
    build->next = module->builds;
    return module->builds = build;
}

clatch_kernel *module_build_kernel(const clatch_mlir_kernel *kernel, clatch_device *device)
{
    clatch_mlir_module *module = kernel->module;
    const ptrdiff_t index = kernel - module->kernels;
    LOCK_SCOPE(&module->builds_lock);
    struct build *build = find_build(module, device);
    if (build && !build->kernels[index])
        succeeded(
            clatch_kernel_create(build->program, kernel->signature->name, &build->kernels[index]));
    return build ? build->kernels[index] : NULL;
}
