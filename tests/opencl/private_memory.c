/* Usage: private-memory
 * Builds the kernels of typical tasks for the first OpenCL device, and prints the private memory
 * that the driver gives each. It fails if there is any: under Mesa, that is scratch memory, which
 * lies outside the registers. It runs nothing, so the device may be a mock. */
#include "base/dtype.h"
#include "base/numbers.h"
#include "opencl/instance.h"
#include "opencl/ops/dispatch.h"
#include "opencl/targets/targets.h"

#include <inttypes.h>
#include <stdio.h>

static const struct example {
    const char *name;
    struct trial_shape shape;
} examples[] = {
    {"sum", {&sum_trial, CLATCH_F32, CLATCH_F32, 512, 4096, 0, 0}},
    {"sum with a tail", {&sum_trial, CLATCH_F16, CLATCH_F16, 511, 4095, 0, 0}},
    {"norm", {&norm_trial, CLATCH_F32, CLATCH_F32, 512, 4096, 0, 0}},
    {"norm", {&norm_trial, CLATCH_F16, CLATCH_F16, 1, 4096, 0, 0}},
    {"product of one row", {&product_trial, CLATCH_F32, CLATCH_F16, 1, 4096, 4096, 0}},
    {"product of one row", {&product_trial, CLATCH_F32, CLATCH_Q4_0, 1, 4096, 4096, 0}},
    {"product of one row", {&product_trial, CLATCH_F32, CLATCH_Q8_0, 1, 4096, 4096, 0}},
    {"product of one row", {&product_trial, CLATCH_F32, CLATCH_Q4_K, 1, 4096, 4096, 0}},
    {"product of one row", {&product_trial, CLATCH_F32, CLATCH_Q6_K, 1, 4096, 4096, 0}},
    {"product", {&product_trial, CLATCH_F32, CLATCH_F32, 512, 4096, 4096, 0}},
    {"product", {&product_trial, CLATCH_F16, CLATCH_F16, 512, 4096, 4096, 0}},
    {"product", {&product_trial, CLATCH_F32, CLATCH_Q4_K, 512, 4096, 4096, 0}},
    {"attention of one query", {&attention_trial, CLATCH_F32, CLATCH_F16, 1, 4096, 128, 0}},
    {"attention of one query", {&attention_trial, CLATCH_F32, CLATCH_Q8_0, 1, 4096, 128, 0}},
    {"attention of a prompt", {&attention_trial, CLATCH_F32, CLATCH_F16, 2048, 2048, 128, 0}},
};

static clatch_status add_private_bytes(clatch_backend_device *device, const struct launch *launch,
                                       cl_ulong *total)
{
    const char *name = launch->variant.family->name;
    cl_int error;
    cl_kernel kernel = device->api->clCreateKernel(launch->program->handle, name, &error);
    TRY(check_cl("clCreateKernel", error));
    cl_ulong bytes;
    const clatch_status status = QUERY_CL(bytes, device, clGetKernelWorkGroupInfo, kernel,
                                          device->id, CL_KERNEL_PRIVATE_MEM_SIZE);
    device->api->clReleaseKernel(kernel);
    TRY(status);
    printf(" %s %" PRIu64, name, (uint64_t)bytes);
    *total += bytes;
    return CLATCH_OK;
}

static clatch_status measure(clatch_backend_device *device, const struct example *example,
                             cl_ulong *total)
{
    clatch_task task = example->shape.kind->task(&example->shape);
    for (int place = 0; place < task.operand_count; place++)
        task.operands[place].memory = (clatch_memory *)device;
    struct recipe recipe = {.device = device, .trusts_targets = true};
    clatch_status status = dispatch(&recipe, &task);
    printf("%s, %s:", example->name, dtype_traits(example->shape.weights)->name);
    for (size_t i = 0; status == CLATCH_OK && i < recipe.count; i++)
        status = add_private_bytes(device, &recipe.launches[i], total);
    putchar('\n');
    recipe_free(&recipe);
    return status;
}

static clatch_status measure_all(clatch_backend_device *device, cl_ulong *total)
{
    printf("Bytes of private memory on %s\n", device->text.name);
    TRY(device_activate(device));
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        TRY(measure(device, &examples[i], total));
    return CLATCH_OK;
}

int main(void)
{
    clatch_backend_instance *instance;
    cl_ulong total = 0;
    clatch_status status = instance_open(NULL, &instance);
    if (status == CLATCH_OK) {
        status = measure_all(&instance->devices[0], &total);
        instance_close(instance);
    }
    if (status != CLATCH_OK)
        printf("FAILED: %s\n", error_message());
    else if (total)
        puts("FAILED: kernels use private memory");
    return status != CLATCH_OK || total;
}
