/* The targets of each family, the best first. */
#include "opencl/ops/attention.h"
#include "opencl/ops/experts.h"
#include "opencl/ops/matmul.h"
#include "opencl/ops/window.h"

/* clang-format off */
const struct target targets[] = {
    {FAMILY_LANES, TIER_SIMD, "serial lanes", .primitives = "targets/portable.cl", .is_serial = true,
     .self_test = {&norm_trial, CLATCH_F16, CLATCH_F16, 3, 2056, 0, F16_ROUNDING}},
    {FAMILY_LANES, TIER_WARP, "warp lanes", .primitives = "targets/nvidia.cl", .lane_count = 32,
     .self_test = {&norm_trial, CLATCH_F16, CLATCH_F16, 3, 2056, 0, F16_ROUNDING}},
    {FAMILY_LANES, TIER_PORTABLE, "portable lanes", .primitives = "targets/portable.cl"},

    {FAMILY_MATMUL, TIER_WGMMA, "gemv_stream", streams_floats, choose_gemv_stream,
     .self_test = {&product_trial, CLATCH_F32, CLATCH_F16, 1, 300, 1024, F32_SUMS}},
    {FAMILY_MATMUL, TIER_WGMMA, "gemv_stream with dp4a", streams_blocks, choose_gemv_stream,
     .self_test = {&product_trial, CLATCH_F32, CLATCH_Q4_K, 1, 300, 1024, F32_SUMS}},
    {FAMILY_MATMUL, TIER_WGMMA, "gemm_stream", gemm_stream_accepts, choose_gemm_stream,
     .self_test = {&product_trial, CLATCH_BF16, CLATCH_Q4_K, 5, 72, 4352, BF16_ROUNDING},
     .narrows = true},
    {FAMILY_MATMUL, TIER_MMA, "gemm_blocks", gemm_blocks_accepts, choose_gemm_blocks,
     .self_test = {&product_trial, CLATCH_BF16, CLATCH_Q4_K, 12, 72, 768, BF16_ROUNDING},
     .narrows = true, .needs_bf16 = true},
    {FAMILY_MATMUL, TIER_PORTABLE, "scaled norm and product", scales_after_norm,
     .choose = choose_tensor_cores},
    {FAMILY_MATMUL, TIER_PORTABLE, "tensor cores", tensor_cores_accept, choose_tensor_cores,
     .narrows = true},
    {FAMILY_MATMUL, TIER_WARP, "gemv_dots", gemv_dots_accepts, choose_gemv_dots,
     .self_test = {&product_trial, CLATCH_F32, CLATCH_Q4_K, 1, 72, 1024, F16_ROUNDING}},
    {FAMILY_MATMUL, TIER_WARP, "gemv with dp4a", integer_gemv_accepts, choose_integer_gemv,
     .self_test = {&product_trial, CLATCH_F32, CLATCH_Q6_K, 3, 72, 1024, F32_SUMS}},
    {FAMILY_MATMUL, TIER_PORTABLE, "gemv", gemv_accepts, .choose = choose_gemv},
    {FAMILY_MATMUL, TIER_PORTABLE, "norm and product", has_gain, .choose = choose_norm_and_product},
    {FAMILY_MATMUL, TIER_WARP, "gemm_dots", gemm_dots_accepts, choose_gemm_dots,
     .self_test = {&product_trial, CLATCH_F32, CLATCH_Q5_1, 72, 136, 352, BF16_ROUNDING}},
    {FAMILY_MATMUL, TIER_SIMD, "gemm_simd", NULL, choose_gemm_simd,
     .self_test = {&product_trial, CLATCH_F32, CLATCH_F32, 19, 72, 40, F32_SUMS}},
    {FAMILY_MATMUL, TIER_PORTABLE, "gemm", gemm_portable_fits, .choose = choose_gemm_portable},
    {FAMILY_MATMUL, TIER_PORTABLE, "gemm_simd in place of tiles", NULL, choose_gemm_simd,
     .self_test = {&product_trial, CLATCH_F32, CLATCH_F32, 19, 72, 40, F32_SUMS}},

    {FAMILY_TILES, TIER_MMA, "gemm_thin", gemm_thin_accepts, choose_gemm_thin,
     .self_test = {&product_trial, CLATCH_F16, CLATCH_F16, 12, 72, 256, F32_SUMS}},
    {FAMILY_TILES, TIER_WGMMA, "gemm_wgmma", has_aligned_lines, choose_gemm_wgmma,
     .self_test = {&product_trial, CLATCH_F16, CLATCH_F16, 72, 136, 1000, F32_SUMS}},
    {FAMILY_TILES, TIER_MMA, "gemm_mma", has_aligned_lines, choose_gemm_mma,
     .self_test = {&product_trial, CLATCH_F16, CLATCH_F16, 72, 136, 264, F32_SUMS}},

    {FAMILY_EXPERTS, TIER_WARP, "experts_dots", quantised_experts_are_few, choose_experts_dots,
     .self_test = {&experts_trial, CLATCH_F32, CLATCH_Q4_K, 1, 72, 512, F32_SUMS}},
    {FAMILY_EXPERTS, TIER_PORTABLE, "experts_gemv", experts_are_few, .choose = choose_experts_gemv},
    {FAMILY_EXPERTS, TIER_MMA, "experts_mma", experts_suit_tensor_cores, choose_experts_mma,
     .self_test = {&experts_trial, CLATCH_F16, CLATCH_F16, 150, 136, 264, F32_SUMS},
     .narrows = true},
    {FAMILY_EXPERTS, TIER_PORTABLE, "experts_tiles", .choose = choose_experts_tiles},

    {FAMILY_ROW_SCALING, TIER_MMA, "scale_rows", NULL, choose_norm,
     .self_test = {&product_trial, CLATCH_F32, CLATCH_F16, 12, 72, 256, F16_ROUNDING}},

    {FAMILY_ATTENTION, TIER_WGMMA, "attention_wgmma in splits", split_wgmma_accepts, choose_split_wgmma,
     .self_test = {&attention_trial, CLATCH_F16, CLATCH_F16, 20, 2100, 32, F16_ROUNDING}},
    {FAMILY_ATTENTION, TIER_WGMMA, "attention_wgmma", attention_wgmma_accepts, choose_attention_wgmma,
     .self_test = {&attention_trial, CLATCH_F16, CLATCH_F16, 72, 136, 64, F16_ROUNDING},
     .narrows = true},
    {FAMILY_ATTENTION, TIER_MMA, "attention_tiles", attention_tiles_accepts, choose_attention_tiles,
     .self_test = {&attention_trial, CLATCH_F16, CLATCH_F16, 72, 136, 64, F16_ROUNDING},
     .narrows = true},
    {FAMILY_ATTENTION, TIER_MMA, "attention_mma", attention_mma_accepts, choose_attention_mma,
     .self_test = {&attention_trial, CLATCH_F16, CLATCH_F16, 5, 136, 64, F16_ROUNDING}},
    {FAMILY_ATTENTION, TIER_PORTABLE, "attention", .choose = choose_attention_portable},

    {FAMILY_CONVOLUTION, TIER_PORTABLE, "narrow_groups", has_narrow_groups, .choose = choose_narrow_groups},
    {FAMILY_CONVOLUTION, TIER_WGMMA, "gathered windows", gains_by_gathering, choose_wgmma_conv,
     .self_test = {&convolution_trial, CLATCH_F16, CLATCH_F16, 10, 72, 16, F32_SUMS}},
    {FAMILY_CONVOLUTION, TIER_MMA, "gathered windows on mma", gains_by_gathering, choose_mma_conv,
     .self_test = {&convolution_trial, CLATCH_F16, CLATCH_F16, 10, 72, 16, F32_SUMS}},
    {FAMILY_CONVOLUTION, TIER_PORTABLE, "unfold", gains_by_product, .choose = choose_unfolded_conv},
    {FAMILY_CONVOLUTION, TIER_PORTABLE, "window", .choose = choose_direct_conv},

    {FAMILY_CHAINS, TIER_MMA, "chains",
     .self_test = {&product_trial, CLATCH_F32, CLATCH_F32, 19, 72, 8192, F32_SUMS}},

    {0},
};
/* clang-format on */
