#include "fake/wrapper/real.h"

#include "fake/wrapper/objects.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct real real;

static struct build {
    struct build *next;
    char *source, *options;
    cl_program program;
    cl_int result;
} * builds;

static void open_pocl(void)
{
    void *pocl = dlopen("libpocl.so.2", RTLD_NOW | RTLD_LOCAL);
    void *(*find)(const char *) =
        pocl ? (void *(*)(const char *))dlsym(pocl, "clGetExtensionFunctionAddress") : NULL;
    cl_platform_id platform;
    if (!find || ((clIcdGetPlatformIDsKHR_fn)find("clIcdGetPlatformIDsKHR"))(1, &platform, NULL))
        return;
    real.cl = *(const cl_icd_dispatch **)platform;
    if (real.cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &real.device, NULL) != CL_SUCCESS)
        return;
    real.context = real.cl->clCreateContext(NULL, 1, &real.device, NULL, NULL, NULL);
    real.queue = real.cl->clCreateCommandQueue(real.context, real.device, 0, NULL);
}

bool real_open(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_pocl);
    return real.queue;
}

cl_int real_build(const char *source, const char *options, cl_program *program)
{
    struct build *build = builds;
    while (build && (strcmp(build->source, source) != 0 || strcmp(build->options, options) != 0))
        build = build->next;
    if (!build) {
        char *all_options = zeroed(strlen(options) + 32);
        sprintf(all_options, "-cl-kernel-arg-info %s", options);
        build = zeroed(sizeof *build);
        *build = (struct build){
            builds, strdup(source), strdup(options),
            real.cl->clCreateProgramWithSource(real.context, 1, &source, NULL, NULL), CL_SUCCESS};
        build->result = real.cl->clBuildProgram(build->program, 0, NULL, all_options, NULL, NULL);
        builds = build;
        free(all_options);
    }
    *program = build->program;
    return build->result;
}
