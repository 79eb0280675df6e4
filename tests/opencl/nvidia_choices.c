/* Usage: nvidia-choices [FOLDER]
 * Poses as NVIDIA's cards, and compiles and runs nothing. It prints the launches that the plugin
 * chooses for each self-test and for typical tasks, and writes the source of each variant into
 * FOLDER. It fails if a self-test does not reach its target, or if a task does not reach its
 * kernel. */
#include "base/dtype.h"
#include "base/hash.h"
#include "base/numbers.h"
#include "base/task.h"
#include "opencl/ops/chains.h"
#include "opencl/ops/dispatch.h"
#include "opencl/runtime/builder.h"
#include "opencl/targets/targets.h"
#include "opencl/tuning/problems.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *folder;
static bool has_failed, wants_chains;

static void note_warning(void *user_data, clatch_log_level level, const char *message)
{
    (void)user_data;
    if (level <= CLATCH_LOG_WARNING) {
        printf("FAILED: %s\n", message);
        has_failed = true;
    }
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

static cl_int answer_zero(cl_kernel kernel, cl_device_id device, cl_uint what, size_t room,
                          void *out, size_t *needed)
{
    (void)kernel, (void)device, (void)what, (void)needed;
    memset(out, 0, room);
    return CL_SUCCESS;
}

static cl_int release_kernel(cl_kernel kernel)
{
    return release_nothing((cl_program)kernel);
}

static clatch_backend_device card = {
    .config = &(clatch_backend_config){.log = note_warning},
    .api = &(clatch_cl_api){.clReleaseProgram = release_nothing,
                            .clCreateKernel = create_kernel,
                            .clGetKernelWorkGroupInfo = answer_zero,
                            .clReleaseKernel = release_kernel},
    .info = {.type = CLATCH_DEVICE_DISCRETE_GPU,
             .compute_units = 132,
             .max_allocation_bytes = UINT64_C(20) << 30},
    .group_limit = 1024,
    .local_bytes = 48 << 10,
    .has_f64 = true,
};

static clatch_memory *const somewhere = (clatch_memory *)&card;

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

/* `kernel` is one that must be among the launches, or NULL. */
static clatch_status show(const char *kernel, clatch_task task, const struct forced *forced)
{
    struct recipe recipe = {.device = &card, .forced = forced, .wants_chains = wants_chains};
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

clatch_status __wrap_build_program(const struct build *build, cl_program *program)
{
    *program = (cl_program)&card;
    if (!folder)
        return CLATCH_OK;
    char path[1024];
    snprintf(path, sizeof path, "%s/%zu.cl", folder, card.program_count - 1);
    FILE *file = fopen(path, "w");
    for (size_t i = FIRST_SOURCE_PART; file && i < build->key_count; i++)
        fputs(build->key[i], file);
    if (!file || fclose(file))
        note_warning(NULL, CLATCH_LOG_ERROR, path);
    return CLATCH_OK;
}

clatch_status __wrap_trial_run(clatch_backend_device *device, const struct trial_shape *shape,
                               const struct forced *forced)
{
    (void)device;
    clatch_task task = shape->kind->task(shape);
    for (int place = 0; place < task.operand_count; place++)
        task.operands[place].memory = somewhere;
    printf("self-test of %s\n", forced->tested->name);
    return show(NULL, task, forced);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void expect(const char *kernel, clatch_task task)
{
    printf("task for %s\n", kernel);
    if (show(kernel, task, NULL) != CLATCH_OK)
        note_warning(NULL, CLATCH_LOG_ERROR, error_message());
}

static clatch_operand packed(clatch_dtype dtype, int rank, const int64_t *shape)
{
    clatch_operand operand = {.memory = somewhere, .dtype = dtype, .rank = rank};
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; stride *= shape[axis--]) {
        operand.shape[axis] = shape[axis];
        operand.strides[axis] = stride;
    }
    return operand;
}

#define PACKED(dtype, ...) \
    packed(dtype, COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__})

static clatch_operand repeated(clatch_operand operand)
{
    operand.strides[0] = 0;
    return operand;
}

static clatch_task with(clatch_task task, int place, clatch_operand operand)
{
    task.operands[place] = operand;
    task.operand_count = (int32_t)max_i64(task.operand_count, place + 1);
    return task;
}

static clatch_task product(clatch_dtype a, clatch_dtype b, int64_t m, int64_t n, int64_t k)
{
    return (clatch_task){
        .kind = CLATCH_TASK_MATMUL,
        .operand_count = 3,
        .params.matmul = {.alpha = 1, .beta = 1, .precision = CLATCH_PRECISION_NARROW},
        .operands = {PACKED(a, m, n), PACKED(a, m, k), PACKED(b, n, k)}};
}

static clatch_task gated(clatch_task task, clatch_op activation)
{
    task.params.matmul.activation = activation;
    return with(task, CLATCH_MATMUL_UP, task.operands[CLATCH_MATMUL_B]);
}

static clatch_task turned(clatch_task task)
{
    for (int place = CLATCH_OPERAND_IN; place <= CLATCH_MATMUL_B; place++) {
        task.operands[place].strides[0] = 1;
        task.operands[place].strides[1] = task.operands[place].shape[0];
    }
    return task;
}

/* The products of a layer of Llama 3 8B. */
static void expect_layer(const char *kernel, clatch_dtype weights, int64_t tokens)
{
    clatch_task first = gated(product(CLATCH_F32, weights, tokens, 14336, 4096), CLATCH_OP_SILU);
    if (tokens <= 8 || weights == CLATCH_F16)
        first = with(first, CLATCH_MATMUL_GAIN, repeated(PACKED(CLATCH_F32, tokens, 4096)));
    expect(kernel, first);
    expect(kernel, with(product(CLATCH_F32, weights, tokens, 4096, 14336), CLATCH_MATMUL_ADDEND,
                        PACKED(CLATCH_F32, tokens, 4096)));
}

/* One token through a model whose products alternate between those widths. */
static void expect_in_model(const char *kernel, int64_t width, int64_t hidden)
{
    clatch_task tasks[2 * MOST_LINKS];
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        tasks[i] = product(CLATCH_F32, CLATCH_Q4_K, 1, i % 2 ? hidden : width, width);
    wants_chains = is_bound_by_launches(tasks, COUNT_OF(tasks));
    expect(kernel, tasks[0]);
    wants_chains = false;
}

static void expect_products(void)
{
    const clatch_dtype weights[] = {CLATCH_F16, CLATCH_Q4_K, CLATCH_Q6_K};
    for (size_t i = 0; i < COUNT_OF(weights); i++) {
        expect_layer("gemv_stream", weights[i], 1);
        expect_layer("gemm_wgmma", weights[i], 512);
    }
    expect_in_model("gemv_dots", 2048, 8192);
    expect_in_model("gemv_stream", 4096, 14336);
    expect_layer("gemm_stream", CLATCH_Q4_K, 4);
    expect_layer("gemm_stream", CLATCH_Q6_K, 16);
    expect_layer("gemm_blocks", CLATCH_Q6_K, 64);
    expect("gemm_blocks", gated(product(CLATCH_BF16, CLATCH_Q8_0, 24, 4864, 896), CLATCH_OP_SILU));
    expect("gemv_dots", product(CLATCH_F32, CLATCH_Q8_0, 1, 4864, 896));
    expect("gemv", product(CLATCH_F16, CLATCH_F16, 1, 4864, 896));
    expect("gemm_thin", product(CLATCH_F32, CLATCH_F16, 8, 4096, 4096));
    expect("gemm_thin", turned(product(CLATCH_BF16, CLATCH_BF16, 16, 4096, 4096)));
    expect("gemm_wgmma", product(CLATCH_F16, CLATCH_F16, 4096, 4096, 4096));
    expect("gemm_wgmma", gated(product(CLATCH_BF16, CLATCH_BF16, 512, 3072, 768), CLATCH_OP_GELU));
    expect("gemm_finish", product(CLATCH_F16, CLATCH_F16, 128, 1024, 8192));
    expect("gemm", product(CLATCH_F32, CLATCH_F32, 4096, 4096, 4096));
    expect("gemm_finish", product(CLATCH_F32, CLATCH_F32, 1881, 1111, 2901));
}

static clatch_task attention(clatch_dtype type, int64_t queries, int64_t keys)
{
    const clatch_operand rows = PACKED(type, 32, queries, 128),
                         cache = PACKED(CLATCH_F16, 8, keys, 128);
    return (clatch_task){.kind = CLATCH_TASK_ATTENTION,
                         .operand_count = 4,
                         .params.attention = {.scale = 0.1f, .precision = CLATCH_PRECISION_NARROW},
                         .operands = {rows, rows, cache, cache}};
}

/* With a mask and a soft cap, as in a language model. */
static clatch_task model_attention(int64_t heads_per_kv, int64_t queries, clatch_dtype k,
                                   int64_t key_size, clatch_dtype v, int64_t value_size)
{
    const int64_t heads = 2 * heads_per_kv, keys = 16384;
    return (clatch_task){
        .kind = CLATCH_TASK_ATTENTION,
        .operand_count = 5,
        .params.attention = {.scale = 0.1f, .precision = CLATCH_PRECISION_NARROW, .soft_cap = 50},
        .operands = {PACKED(CLATCH_F32, heads, queries, value_size),
                     PACKED(CLATCH_F32, heads, queries, key_size), PACKED(k, 2, keys, key_size),
                     PACKED(v, 2, keys, value_size),
                     repeated(PACKED(CLATCH_F16, heads, queries, keys))}};
}

static void expect_attention(const char *kernel, int64_t queries)
{
    const clatch_operand per_head = PACKED(CLATCH_F32, 16);
    clatch_task task = model_attention(8, queries, CLATCH_F16, 64, CLATCH_F16, 64);
    task = with(task, CLATCH_ATTENTION_KEY_ROWS, PACKED(CLATCH_I32, 16384));
    expect(kernel,
           with(with(task, CLATCH_ATTENTION_SINKS, per_head), CLATCH_ATTENTION_SLOPES, per_head));
    expect(kernel, model_attention(4, queries, CLATCH_F16, 256, CLATCH_F16, 256));
    expect(kernel, model_attention(16, queries, CLATCH_F16, 576, CLATCH_F16, 512));
    expect(kernel, model_attention(4, queries, CLATCH_Q8_0, 128, CLATCH_Q8_0, 128));
    expect(kernel, model_attention(4, queries, CLATCH_Q8_0, 128, CLATCH_Q4_0, 128));
}

static clatch_task convolution(clatch_dtype type)
{
    const clatch_operand image = PACKED(type, 32, 128, 28, 28);
    return (clatch_task){
        .kind = CLATCH_TASK_CONV,
        .operand_count = 4,
        .params.conv = {.window = {.stride = {1, 1},
                                   .dilation = {1, 1},
                                   .padding_before = {1, 1},
                                   .padding_after = {1, 1}},
                        .groups = 1},
        .operands = {image, image, PACKED(type, 128, 128, 3, 3), PACKED(type, 128)}};
}

static clatch_task grouped_convolution(int64_t channels, int64_t taps)
{
    clatch_task task = convolution(CLATCH_F16);
    task.params.conv.groups = 128 / channels;
    for (int i = 0; i < 2; i++)
        task.params.conv.window.padding_before[i] = task.params.conv.window.padding_after[i] =
            (int32_t)taps / 2;
    task.operands[0] = PACKED(CLATCH_F16, 32, 28, 28, 128);
    layout_swap_axes(&task.operands[0], 2, 3);
    layout_swap_axes(&task.operands[0], 1, 2);
    return with(with(task, CLATCH_OPERAND_IN, task.operands[0]), CLATCH_CONV_FILTERS,
                PACKED(CLATCH_F16, 128, channels, taps, taps));
}

/* Each row chooses 8 of 128. */
static clatch_task experts(clatch_dtype weights, int64_t rows, int64_t n, int64_t k)
{
    return (clatch_task){.kind = CLATCH_TASK_EXPERTS,
                         .operand_count = 4,
                         .params.experts.precision = CLATCH_PRECISION_NARROW,
                         .operands = {PACKED(CLATCH_F32, rows, 8, n),
                                      PACKED(CLATCH_F32, rows, 8, k), PACKED(weights, 128, n, k),
                                      PACKED(CLATCH_I32, rows, 8)}};
}

static void expect_experts(const char *kernel, clatch_dtype weights, int64_t rows)
{
    clatch_task gate = experts(weights, rows, 768, 2048), down = experts(weights, rows, 2048, 768);
    gate.params.experts.activation = CLATCH_OP_SILU;
    expect(kernel, with(gate, CLATCH_EXPERTS_UP, gate.operands[CLATCH_EXPERTS_WEIGHTS]));
    down.operands[CLATCH_OPERAND_OUT].shape[1] = 1;
    expect(kernel, with(down, CLATCH_EXPERTS_SHARES, PACKED(CLATCH_F32, rows, 8)));
}

static clatch_task delta_rule(int64_t tokens)
{
    const clatch_operand rows = PACKED(CLATCH_F32, tokens, 128),
                         state = PACKED(CLATCH_F32, 128, 128);
    clatch_operand gates = rows;
    gates.strides[1] = 0;
    return (clatch_task){
        .kind = CLATCH_TASK_RECURRENCE,
        .operand_count = CLATCH_RECURRENCE_NEXT_STATE + 1,
        .params.recurrence = {CLATCH_RECURRENCE_DELTA, 1},
        .operands = {rows, rows, rows, rows, gates, state, PACKED(CLATCH_F32, tokens), state}};
}

static void expect_sparse_layers(void)
{
    expect_experts("experts_dots", CLATCH_Q4_K, 1);
    expect_experts("experts_mma", CLATCH_Q4_K, 512);
    expect_experts("experts_mma", CLATCH_MXFP4, 512);
    expect_experts("experts_mma", CLATCH_F16, 512);
    expect("recurrence", delta_rule(512));
}

static clatch_task by_rows(clatch_task_kind kind, clatch_dtype type)
{
    const clatch_operand rows = PACKED(type, 512, 4096);
    return (clatch_task){
        .kind = kind, .batch_rank = 1, .operand_count = 2, .operands = {rows, rows}};
}

static void expect_other_ops(void)
{
    expect("attention_wgmma", attention(CLATCH_F16, 2048, 2048));
    expect("attention_wgmma", with(attention(CLATCH_F32, 512, 512), CLATCH_ATTENTION_MASK,
                                   repeated(PACKED(CLATCH_F16, 32, 512, 512))));
    expect("attention_merge", attention(CLATCH_F32, 1, 4096));
    expect_attention("attention_wgmma", 512);
    expect_attention("attention_merge", 1);
    expect_attention("attention_merge", 16);
    expect("attention_mma", attention(CLATCH_F32, 16, 256));
    expect("attention_wgmma", attention(CLATCH_F32, 8, 4096));
    expect("attention_wgmma", attention(CLATCH_F32, 1, 65536));
    expect("gemm_wgmma", convolution(CLATCH_F16));
    expect("unfold", convolution(CLATCH_F32));
    expect("narrow_groups", grouped_convolution(1, 7));
    expect("narrow_groups", grouped_convolution(4, 3));
    expect("attention_wgmma", with(attention(CLATCH_F16, 197, 197), CLATCH_ATTENTION_MASK,
                                   PACKED(CLATCH_F16, 32, 197, 197)));
    expect("attention_tiles", with(attention(CLATCH_F16, 49, 49), CLATCH_ATTENTION_MASK,
                                   PACKED(CLATCH_F32, 32, 49, 49)));
    expect("row_norm", with(by_rows(CLATCH_TASK_RMS_NORM, CLATCH_F32), CLATCH_NORM_WEIGHT,
                            repeated(PACKED(CLATCH_F32, 512, 4096))));
    expect("row_norm", by_rows(CLATCH_TASK_LAYER_NORM, CLATCH_BF16));
    expect("softmax", by_rows(CLATCH_TASK_SOFTMAX, CLATCH_F16));
    const clatch_operand odd_rows = PACKED(CLATCH_F16, 512, 197);
    expect("softmax",
           with(with(by_rows(CLATCH_TASK_SOFTMAX, CLATCH_F16), 0, odd_rows), 1, odd_rows));
    clatch_task sum = with(by_rows(CLATCH_TASK_REDUCE, CLATCH_F16), 0, PACKED(CLATCH_F32, 512));
    sum.params.reduce = (clatch_reduce_params){CLATCH_REDUCE_SUM, CLATCH_F32, 1};
    expect("reduce", sum);
}

static void pose_as(int version)
{
    card.nvidia_version = version;
    features_query(&card, "");
    if (targets_create(&card, TIER_WGMMA) != CLATCH_OK)
        abort();
    for (size_t tier = 0; tier < TIER_COUNT; tier++)
        tier_info(&card, tier);
}

static void stop_posing(void)
{
    targets_release(&card);
    programs_release(&card);
}

int main(int argc, char **argv)
{
    folder = argc > 1 ? argv[1] : NULL;
    pose_as(90);
    expect_products();
    expect_sparse_layers();
    expect_other_ops();
    stop_posing();

    pose_as(86);
    expect("gemm_mma", product(CLATCH_F16, CLATCH_F16, 4096, 4096, 4096));
    expect("gemm_mma", turned(product(CLATCH_BF16, CLATCH_BF16, 4096, 4096, 4096)));
    expect_layer("gemv_dots", CLATCH_Q4_K, 1);
    expect_layer("gemm_blocks", CLATCH_Q4_K, 4);
    expect("gemm_mma", convolution(CLATCH_F16));
    expect("attention_tiles", attention(CLATCH_F16, 2048, 2048));
    expect("attention_tiles", model_attention(4, 512, CLATCH_F16, 128, CLATCH_F16, 128));
    expect("attention_tiles", model_attention(4, 512, CLATCH_Q8_0, 256, CLATCH_Q8_0, 256));
    expect_attention("attention_mma", 1);
    expect_experts("experts_mma", CLATCH_Q6_K, 512);
    stop_posing();

    pose_as(75);
    expect("gemm_mma", product(CLATCH_F16, CLATCH_F16, 4096, 4096, 4096));
    expect("gemm", product(CLATCH_BF16, CLATCH_BF16, 4096, 4096, 4096));
    expect_layer("gemm_mma", CLATCH_Q4_K, 512);
    expect_layer("gemv", CLATCH_Q4_K, 4);
    expect("gemm_mma", convolution(CLATCH_F16));
    expect("attention_tiles", model_attention(4, 512, CLATCH_F16, 128, CLATCH_F16, 128));
    expect("attention_mma", model_attention(4, 1, CLATCH_F16, 128, CLATCH_F16, 128));
    expect("attention", model_attention(4, 512, CLATCH_Q8_0, 128, CLATCH_Q8_0, 128));
    expect_experts("experts_mma", CLATCH_F16, 512);
    expect_experts("experts_tiles", CLATCH_Q4_K, 512);
    stop_posing();

    pose_as(61);
    expect_layer("gemv_dots", CLATCH_Q4_K, 1);
    expect_layer("gemv", CLATCH_IQ2_XS, 4);
    expect_layer("gemm_dots", CLATCH_Q4_K, 512);
    expect_layer("gemm_dots", CLATCH_Q6_K, 512);
    expect_experts("experts_dots", CLATCH_MXFP4, 1);
    expect("attention", attention(CLATCH_F32, 1, 4096));
    expect("row_norm", by_rows(CLATCH_TASK_LAYER_NORM, CLATCH_BF16));
    stop_posing();
    return has_failed;
}
