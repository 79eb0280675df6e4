/* Makes the installed driver pose as the GPU of tests/opencl/vendor_gpus.c that FAKE_GPU names. The
 * files beside this one give it the vendors' instructions. That driver is Intel's CPU runtime, or
 * for AMD's GPUs the simulator, since the runtime takes minutes to compile for 32 lanes.
 * FAKE_GPU_WIDTH gives wider sub-groups than the narrowest, and FAKE_GPU_EXTENSIONS another list.
 * This is linked against an ICD loader, in which the calls that it leaves alone are found. */
#include "../dispatch.h"
#include "opencl/vendor_gpus.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define REAL(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

/* clang-format off */
#define EMBED(name) ".incbin \"" TEST_SOURCE_DIR "/tests/fake/gpus/" name "\"\n"
__asm__(".pushsection .rodata\nemulation:\n" EMBED("common.cl") EMBED("amd.cl") EMBED("xmx.cl")
        EMBED("mobile.cl") ".byte 0\n.popsection");
/* clang-format on */
__attribute__((visibility("hidden"))) extern const char emulation[];

static const struct vendor_gpu *posed_gpu(void)
{
    const char *target = getenv("FAKE_GPU");
    const struct vendor_gpu *gpu = find_gpu(target ? target : "");
    if (!gpu) {
        fputs("FAKE_GPU names no GPU\n", stderr);
        abort();
    }
    return gpu;
}

/* A library that exports this is taken for an ICD loader. */
EXPORTED cl_context clCreateContext(const cl_context_properties *properties, cl_uint num_devices,
                                    const cl_device_id *devices,
                                    void (*pfn_notify)(const char *, const void *, size_t, void *),
                                    void *user_data, cl_int *errcode_ret)
{
    return REAL(clCreateContext)(properties, num_devices, devices, pfn_notify, user_data,
                                 errcode_ret);
}

static cl_int answer_text(const char *text, size_t room, char *out, size_t *needed)
{
    return answer(text, strlen(text) + 1, room, out, needed);
}

/* The simulator's name would make the GPU one of NVIDIA's. */
EXPORTED cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info param_name,
                                  size_t param_value_size, void *param_value,
                                  size_t *param_value_size_ret)
{
    if (param_name == CL_PLATFORM_NAME)
        return answer_text("Emulated GPUs", param_value_size, param_value, param_value_size_ret);
    return REAL(clGetPlatformInfo)(platform, param_name, param_value_size, param_value,
                                   param_value_size_ret);
}

EXPORTED cl_int clGetDeviceInfo(cl_device_id device, cl_device_info param_name,
                                size_t param_value_size, void *param_value,
                                size_t *param_value_size_ret)
{
    const char *extensions = getenv("FAKE_GPU_EXTENSIONS");
    if (extensions && param_name == CL_DEVICE_EXTENSIONS)
        return answer_text(extensions, param_value_size, param_value, param_value_size_ret);
    if (param_name != CL_DEVICE_MAX_MEM_ALLOC_SIZE &&
        answer_as_gpu((cl_device_id)posed_gpu(), param_name, param_value_size, param_value,
                      param_value_size_ret) == CL_SUCCESS)
        return CL_SUCCESS;
    return REAL(clGetDeviceInfo)(device, param_name, param_value_size, param_value,
                                 param_value_size_ret);
}

/* It takes only whole strings. */
EXPORTED cl_program clCreateProgramWithSource(cl_context context, cl_uint count,
                                              const char **strings, const size_t *lengths,
                                              cl_int *errcode_ret)
{
    const char *given = getenv("FAKE_GPU_WIDTH");
    char width[64];
    snprintf(width, sizeof width, "#define FAKE_WIDTH %ld\n",
             given ? strtol(given, NULL, 10) : (long)posed_gpu()->least_width);
    const char **parts = calloc(count + 2, sizeof *parts);
    if (!parts || lengths)
        abort();
    parts[0] = width;
    parts[1] = emulation;
    memcpy(parts + 2, strings, count * sizeof *parts);
    cl_program program =
        REAL(clCreateProgramWithSource)(context, count + 2, parts, NULL, errcode_ret);
    free(parts);
    return program;
}

/* The runtime has no such registers, and refuses the option. */
EXPORTED cl_int clBuildProgram(cl_program program, cl_uint num_devices,
                               const cl_device_id *device_list, const char *options,
                               void (*pfn_notify)(cl_program, void *), void *user_data)
{
    char known[1024];
    snprintf(known, sizeof known, "%s", options ? options : "");
    char *registers = strstr(known, "-cl-intel-256-GRF-per-thread");
    if (registers)
        memset(registers, ' ', strcspn(registers, " "));
    return REAL(clBuildProgram)(program, num_devices, device_list, known, pfn_notify, user_data);
}
