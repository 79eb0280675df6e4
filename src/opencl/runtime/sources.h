/* The kernels' source text, embedded at build time. */
#ifndef CLATCH_OPENCL_SOURCES_H
#define CLATCH_OPENCL_SOURCES_H

#define KERNEL_SOURCES(X)                                            \
    X(source_formulas, "src/base/formulas.h")                        \
    X(source_params, "kernels/common/params.h")                      \
    X(source_prelude, "kernels/common/prelude.cl")                   \
    X(source_activation, "kernels/common/activation.cl")             \
    X(source_arithmetic, "kernels/common/arithmetic.cl")             \
    X(source_attention_parts, "kernels/common/attention.cl")         \
    X(source_parts, "kernels/common/parts.cl")                       \
    X(source_typed, "kernels/common/typed.cl")                       \
    X(source_lanes, "kernels/common/lanes.cl")                       \
    X(source_matmul, "kernels/common/matmul.cl")                     \
    X(source_quantised, "kernels/common/quantised.cl")               \
    X(source_row, "kernels/common/row.cl")                           \
    X(source_units, "kernels/common/units.cl")                       \
    X(source_gemv_stream, "kernels/nvidia/gemv_stream.cl")           \
    X(source_attention, "kernels/attention.cl")                      \
    X(source_attention_merge, "kernels/attention_merge.cl")          \
    X(source_gemm, "kernels/gemm.cl")                                \
    X(source_gemm_finish, "kernels/gemm_finish.cl")                  \
    X(source_gemv, "kernels/gemv.cl")                                \
    X(source_indexed_rows, "kernels/indexed_rows.cl")                \
    X(source_map, "kernels/map.cl")                                  \
    X(source_reduce, "kernels/reduce.cl")                            \
    X(source_row_norm, "kernels/row_norm.cl")                        \
    X(source_scan, "kernels/scan.cl")                                \
    X(source_transpose, "kernels/transpose.cl")                      \
    X(source_unfold, "kernels/unfold.cl")                            \
    X(source_window, "kernels/window.cl")                            \
    X(source_rope, "kernels/rope.cl")                                \
    X(source_softmax, "kernels/softmax.cl")                          \
    X(source_simd_gemm, "kernels/simd/gemm.cl")                      \
    X(source_simd_gemm_pack, "kernels/simd/gemm_pack.cl")            \
    X(source_attention_wgmma, "kernels/nvidia/attention_wgmma.cl")   \
    X(source_gathered_windows, "kernels/nvidia/gathered_windows.cl") \
    X(source_gemm_mma, "kernels/nvidia/gemm_mma.cl")                 \
    X(source_gemm_thin, "kernels/nvidia/gemm_thin.cl")               \
    X(source_mma, "kernels/nvidia/mma.cl")                           \
    X(source_gemm_wgmma, "kernels/nvidia/gemm_wgmma.cl")             \
    X(source_scale_rows, "kernels/nvidia/scale_rows.cl")             \
    X(source_tile_output, "kernels/nvidia/tile_output.cl")           \
    X(source_tma, "kernels/nvidia/tma.cl")                           \
    X(source_wgmma, "kernels/nvidia/wgmma.cl")

#define DECLARE_SOURCE(name, path) extern const char(name)[];
KERNEL_SOURCES(DECLARE_SOURCE)
#undef DECLARE_SOURCE

#endif
