/* Usage: nvidia-choices [FOLDER]
 * Poses as NVIDIA's cards, and compiles and runs nothing. It prints the launches that the plugin
 * chooses for each self-test and for typical tasks, and writes the source of each variant into
 * FOLDER. It fails if a self-test does not reach its target, or if a task does not reach its
 * kernel. */
#include "model_tasks.h"
#include "opencl/ops/chains.h"
#include "posing.h"

static void expect_layer(const char *kernel, clatch_dtype weights, int64_t tokens)
{
    expect(kernel, gate_and_up(weights, tokens));
    expect(kernel, down(weights, tokens));
}

/* One token through a model whose products alternate between those widths. */
static void expect_in_model(const char *kernel, int64_t width, int64_t hidden)
{
    clatch_task tasks[2 * MOST_LINKS];
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        tasks[i] = product(CLATCH_F32, CLATCH_Q4_K, 1, i % 2 ? hidden : width, width);
    posing.wants_chains = is_bound_by_launches(tasks, COUNT_OF(tasks));
    expect(kernel, tasks[0]);
    posing.wants_chains = false;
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
    expect("gemm", product(CLATCH_F32, CLATCH_F16, 512, 512, 8));
    expect("gemm_finish", product(CLATCH_F32, CLATCH_F32, 1881, 1111, 2901));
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

static clatch_task attention_gradient(int64_t size)
{
    const clatch_operand rows = PACKED(CLATCH_BF16, 12, 1024, size);
    return (clatch_task){
        .kind = CLATCH_TASK_ATTENTION_GRADIENT,
        .operand_count = CLATCH_ATTENTION_OF_V + 1,
        .params.attention.scale = 1,
        .operands = {rows, rows, rows, rows, [CLATCH_ATTENTION_GRADIENT] = rows, rows, rows, rows}};
}

static void expect_training(void)
{
    const clatch_task dropped =
        with(attention_gradient(64), CLATCH_ATTENTION_NOISE, PACKED(CLATCH_F32, 12, 1024));
    clatch_task forward = dropped, filters = convolution(CLATCH_BF16);
    forward.kind = CLATCH_TASK_DROPOUT_ATTENTION;
    forward.operand_count = CLATCH_ATTENTION_NOISE + 1;
    expect("attention_passes", forward);
    expect("attention_passes", attention_gradient(64));
    expect("attention_passes", attention_gradient(128));
    expect("mask_tiles", with(dropped, CLATCH_ATTENTION_MASK, PACKED(CLATCH_BF16, 12, 1024, 1024)));
    expect("gemm_finish", product(CLATCH_BF16, CLATCH_BF16, 16, 16, 1 << 20));
    expect("attention_weights", attention_gradient(256));
    filters.kind = CLATCH_TASK_FILTER_GRADIENT;
    filters.operand_count = CLATCH_CONV_GRADIENT + 1;
    filters.operands[CLATCH_OPERAND_OUT] = filters.operands[CLATCH_CONV_FILTERS];
    expect("gemm_wgmma", with(filters, CLATCH_CONV_GRADIENT, filters.operands[CLATCH_OPERAND_IN]));
}

static void expect_other_ops(void)
{
    expect_training();
    expect("attention_wgmma", attention(CLATCH_F16, 2048, 2048));
    expect("attention_wgmma", with(attention(CLATCH_F32, 512, 512), CLATCH_ATTENTION_MASK,
                                   repeated(PACKED(CLATCH_F16, 32, 512, 512))));
    expect("attention_merge", attention(CLATCH_F32, 1, 4096));
    expect_attention("attention_wgmma", 512);
    expect_attention("attention_merge", 1);
    expect_attention("attention_merge", 16);
    expect("attention_mma", attention(CLATCH_F32, 16, 256));
    const clatch_operand tiny = PACKED(CLATCH_F16, 3, 6, 8);
    expect("attention", (clatch_task){.kind = CLATCH_TASK_ATTENTION,
                                      .operand_count = 4,
                                      .params.attention.scale = 1,
                                      .operands = {tiny, tiny, tiny, tiny}});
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
    card = (clatch_backend_device){.config = &posed_config,
                                   .api = &posed_api,
                                   .info = {.type = CLATCH_DEVICE_DISCRETE_GPU,
                                            .compute_units = 132,
                                            .max_allocation_bytes = UINT64_C(20) << 30},
                                   .family = DEVICE_NVIDIA,
                                   .group_limit = 1024,
                                   .local_bytes = 48 << 10,
                                   .has_f64 = true,
                                   .nvidia_version = version,
                                   .program_count = card.program_count};
    features_query(&card, "");
    allow_tiers(TIER_WGMMA);
    show_self_tests();
}

int main(int argc, char **argv)
{
    posing.folder = argc > 1 ? argv[1] : NULL;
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

    pose_as(86);
    allow_tiers(TIER_MATRIX);
    expect_layer("gemm_matrix", CLATCH_Q4_K, 512);
    expect_layer("gemm_matrix", CLATCH_F16, 512);
    expect_experts("experts_matrix", CLATCH_Q4_K, 512);
    expect("attention_matrix", model_attention(4, 512, CLATCH_F16, 128, CLATCH_F16, 128));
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
    return posing.has_failed;
}
