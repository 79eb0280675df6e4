/* Reading images at given points, and over given boxes. A work-item makes one output. */
#include "opencl/ops/choose.h"

#include "common/sampling_params.h"

#include <assert.h>

static_assert(FILTER_CUBIC == CLATCH_FILTER_CUBIC &&
                  COORDINATES_CENTRES == CLATCH_COORDINATES_CENTRES &&
                  COORDINATES_EDGES == CLATCH_COORDINATES_EDGES,
              "the kernels' numbers must be the public ones");

enum {
    GROUP = 256
};

static const struct kernel_family sample_kernel = {
    .name = "sample",
    .sources = {"common/sampling_params.h", "sample.cl"},
    .params_bytes = sizeof(sample_params),
    .buffer_count = CLATCH_SAMPLE_IMAGE + 1};
static const struct kernel_family regions_kernel = {
    .name = "regions",
    .sources = {"common/sampling_params.h", "regions.cl"},
    .params_bytes = sizeof(regions_params),
    .buffer_count = CLATCH_REGIONS_IMAGES + 1,
    .divides_exactly = true};

static clatch_status add_outputs(struct recipe *recipe, const struct kernel_family *family,
                                 const clatch_task *task, struct launch **launch)
{
    const int group = group_size(recipe, GROUP);
    TRY(add_launch(recipe, family, task, group, launch));
    (*launch)->groups = ceil_div(layout_count(&task->operands[CLATCH_OPERAND_OUT]), group);
    define(*launch, "OUT_TYPE", operand_type(task, CLATCH_OPERAND_OUT));
    return CLATCH_OK;
}

clatch_status choose_sample(struct recipe *recipe, const clatch_task *task)
{
    const clatch_operand *x = &task->operands[CLATCH_SAMPLE_IMAGE];
    const int axes = x->rank - task->batch_rank;
    struct launch *launch;
    TRY(add_outputs(recipe, &sample_kernel, task, &launch));
    sample_params *params = launch_params(launch);
    params->items = task_batch_count(task);
    for (int axis = 0; axis < axes; axis++)
        params->length[axis] = inner_length(x, axis);
    params->padding = (int32_t)task->params.sample.padding;
    params->coordinates = (int32_t)task->params.sample.coordinates;
    define(launch, "POINT_TYPE", operand_type(task, CLATCH_OPERAND_IN));
    define(launch, "IN_TYPE", x->dtype);
    define(launch, "AXES", axes);
    define(launch, "FILTER", task->params.sample.filter);
    return CLATCH_OK;
}

clatch_status choose_regions(struct recipe *recipe, const clatch_task *task)
{
    const clatch_region_params *given = &task->params.regions;
    const clatch_operand *out = &task->operands[CLATCH_OPERAND_OUT],
                         *x = &task->operands[CLATCH_OPERAND_IN];
    struct launch *launch;
    TRY(add_outputs(recipe, &regions_kernel, task, &launch));
    *(regions_params *)launch_params(launch) =
        (regions_params){.items = layout_count(out),
                         .channels = x->shape[1],
                         .images = x->shape[0],
                         .region_step = dtype_bytes(out->dtype, out->strides[0]),
                         .image_step = dtype_bytes(x->dtype, x->strides[0]),
                         .length = {(int32_t)inner_length(x, 0), (int32_t)inner_length(x, 1)},
                         .bins = {(int32_t)inner_length(out, 0), (int32_t)inner_length(out, 1)},
                         .scale = given->scale,
                         .samples = given->samples,
                         .is_aligned = given->is_aligned,
                         .takes_largest = given->takes_largest};
    define(launch, "IN_TYPE", x->dtype);
    define(launch, "BOX_TYPE", operand_type(task, CLATCH_REGIONS_BOXES));
    define(launch, "IMAGE_TYPE", operand_type(task, CLATCH_REGIONS_IMAGES));
    return CLATCH_OK;
}
