#include "vendor_gpus.h"

#include "../fake/dispatch.h"
#include "base/numbers.h"

#include <stdio.h>
#include <string.h>

/* Intel's are those of `ocloc query CL_DEVICE_EXTENSIONS`, in release 26.27. Before Xe2 they lack
 * cl_khr_subgroups, and OpenCL C 3.0 has sub-groups as a feature. */
static const char intel_extensions[] =
    "cl_ext_float_atomics cl_intel_accelerator cl_intel_command_queue_families "
    "cl_intel_device_attribute_query cl_intel_driver_diagnostics "
    "cl_intel_kernel_allocations_info cl_intel_mem_force_host_memory cl_intel_packed_yuv "
    "cl_intel_planar_yuv cl_intel_required_subgroup_size cl_intel_spirv_subgroups "
    "cl_intel_split_work_group_barrier cl_intel_subgroup_local_block_io cl_intel_subgroups "
    "cl_intel_subgroups_char cl_intel_subgroups_long cl_intel_subgroups_short "
    "cl_intel_unified_shared_memory cl_khr_3d_image_writes cl_khr_byte_addressable_store "
    "cl_khr_create_command_queue cl_khr_depth_images cl_khr_device_uuid cl_khr_expect_assume "
    "cl_khr_extended_bit_ops cl_khr_external_memory cl_khr_fp16 "
    "cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics cl_khr_icd "
    "cl_khr_icd_unloadable cl_khr_il_program cl_khr_image2d_from_buffer "
    "cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_khr_integer_dot_product "
    "cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics cl_khr_mipmap_image "
    "cl_khr_mipmap_image_writes cl_khr_priority_hints cl_khr_spirv_linkonce_odr "
    "cl_khr_spirv_no_integer_wrap_decoration cl_khr_spirv_queries cl_khr_subgroup_ballot "
    "cl_khr_subgroup_clustered_reduce cl_khr_subgroup_extended_types "
    "cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_non_uniform_vote "
    "cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative cl_khr_suggested_local_work_size "
    "cl_khr_throttle_hints ";

static const char amd_extensions[] =
    "cl_khr_fp64 cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics "
    "cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics "
    "cl_khr_int64_base_atomics cl_khr_int64_extended_atomics cl_khr_3d_image_writes "
    "cl_khr_byte_addressable_store cl_khr_fp16 cl_khr_gl_sharing cl_amd_device_attribute_query "
    "cl_amd_media_ops cl_amd_media_ops2 cl_khr_image2d_from_buffer cl_khr_subgroups "
    "cl_khr_depth_images cl_amd_copy_buffer_p2p cl_amd_assembly_program ";

/* clang-format off */
const struct vendor_gpu vendor_gpus[] = {
    {"tgllp", DEVICE_INTEL_XE_LP, "Intel(R) Iris(R) Xe Graphics",
     true, 96, 512, 14336, 3840, 64, 8, 12, 0, 0,
     "cl_intel_media_block_io cl_intel_spirv_media_block_io "},
    {"mtl", DEVICE_INTEL_XE_HPG, "Intel(R) Arc(TM) Graphics",
     true, 128, 1024, 28672, 4096, 64, 8, 12, 71, 4,
     "cl_intel_create_buffer_with_properties cl_intel_media_block_io "
     "cl_intel_spirv_media_block_io cl_khr_fp64 "},
    {"dg2", DEVICE_INTEL_XE_HPG, "Intel(R) Arc(TM) A770 Graphics",
     false, 512, 1024, 15473, 16384, 64, 8, 12, 55, 8,
     "cl_intel_bfloat16_conversions cl_intel_create_buffer_with_properties "
     "cl_intel_media_block_io cl_intel_spirv_media_block_io "
     "cl_intel_subgroup_matrix_multiply_accumulate "
     "cl_intel_subgroup_split_matrix_multiply_accumulate "},
    {"bmg", DEVICE_INTEL_XE2, "Intel(R) Arc(TM) B580 Graphics",
     false, 160, 1024, 11605, 18432, 128, 16, 20, 1, 0,
     "cl_intel_bfloat16_conversions cl_intel_create_buffer_with_properties "
     "cl_intel_subgroup_2d_block_io cl_intel_subgroup_buffer_prefetch "
     "cl_intel_subgroup_extended_block_read cl_intel_subgroup_matrix_multiply_accumulate "
     "cl_intel_subgroup_matrix_multiply_accumulate_tf32 cl_khr_fp64 "
     "cl_khr_subgroup_named_barrier cl_khr_subgroups "},
    /* RX 6800 XT, 7900 XTX and 9070 XT, whose compute units count in pairs, and MI210. */
    {"gfx1030", DEVICE_AMD_RDNA, "gfx1030", false, 36, 256, 16368, 16, 64, 32, 10, 3, 0, ""},
    {"gfx1100", DEVICE_AMD_RDNA, "gfx1100", false, 48, 256, 24560, 32, 64, 32, 11, 0, 0, ""},
    {"gfx1201", DEVICE_AMD_RDNA, "gfx1201", false, 32, 256, 16304, 32, 64, 32, 12, 0, 1, ""},
    {"gfx90a", DEVICE_AMD_GCN, "gfx90a:sramecc+:xnack-",
     false, 104, 256, 65520, 16, 64, 64, 9, 0, 10, ""},
    {0},
};
/* clang-format on */

struct reply {
    size_t room;
    void *out;
    size_t *needed;
};

#define REPLY(bytes, size) answer(bytes, size, reply.room, reply.out, reply.needed)
#define ANSWER(type, ...) REPLY(((type[]){__VA_ARGS__}), sizeof((type[]){__VA_ARGS__}))
#define ANSWER_TEXT(text) REPLY(text, strlen(text) + 1)

bool is_amds(const struct vendor_gpu *gpu)
{
    return strncmp(gpu->target, "gfx", 3) == 0;
}

static cl_int answer_extensions(struct reply reply, const char *common, const char *own)
{
    char all[4096];
    snprintf(all, sizeof all, "%s%s", common, own);
    return ANSWER_TEXT(all);
}

static cl_int answer_as_intel(const struct vendor_gpu *gpu, cl_device_info what, struct reply reply)
{
    const cl_version first = CL_MAKE_VERSION(3, 0, 0);
    const bool has_xmx = strstr(gpu->extensions, "matrix_multiply_accumulate");
    switch (what) {
    case CL_DEVICE_VENDOR:
        return ANSWER_TEXT("Intel(R) Corporation");
    case CL_DEVICE_VENDOR_ID:
        return ANSWER(cl_uint, 0x8086);
    case CL_DEVICE_VERSION:
        return ANSWER_TEXT("OpenCL 3.0 NEO ");
    case CL_DEVICE_NUMERIC_VERSION:
        return ANSWER(cl_version, first);
    case CL_DRIVER_VERSION:
        return ANSWER_TEXT("26.27.039122");
    case CL_DEVICE_OPENCL_C_VERSION:
        return ANSWER_TEXT("OpenCL C 1.2 ");
    case CL_DEVICE_OPENCL_C_ALL_VERSIONS:
        return ANSWER(cl_name_version, {CL_MAKE_VERSION(1, 0, 0), "OpenCL C"},
                      {CL_MAKE_VERSION(1, 1, 0), "OpenCL C"},
                      {CL_MAKE_VERSION(1, 2, 0), "OpenCL C"}, {first, "OpenCL C"});
    /* Without those of atomics, images and f64. */
    case CL_DEVICE_OPENCL_C_FEATURES:
        return ANSWER(cl_name_version, {first, "__opencl_c_int64"}, {first, "__opencl_c_subgroups"},
                      {first, "__opencl_c_generic_address_space"},
                      {first, "__opencl_c_program_scope_global_variables"},
                      {first, "__opencl_c_work_group_collective_functions"},
                      {first, "__opencl_c_integer_dot_product_input_4x8bit"},
                      {first, "__opencl_c_integer_dot_product_input_4x8bit_packed"});
    case CL_DEVICE_EXTENSIONS:
        return answer_extensions(reply, intel_extensions, gpu->extensions);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        return ANSWER(size_t, gpu->group_limit, gpu->group_limit, gpu->group_limit);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return ANSWER(cl_ulong,
                      gpu->major >= 20 ? gpu->memory_mib << 20 : (UINT64_C(4) << 30) - 8192);
    case CL_DEVICE_MAX_PARAMETER_SIZE:
        return ANSWER(size_t, 2048);
    case CL_DEVICE_HALF_FP_CONFIG:
        return ANSWER(cl_device_fp_config, CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST);
    case CL_DEVICE_MAX_NUM_SUB_GROUPS:
        return ANSWER(cl_uint, (cl_uint)gpu->group_limit / gpu->least_width);
    case CL_DEVICE_SUB_GROUP_SIZES_INTEL:
        return gpu->least_width == 8 ? ANSWER(size_t, 8, 16, 32) : ANSWER(size_t, 16, 32);
    case CL_DEVICE_IP_VERSION_INTEL:
        return ANSWER(cl_uint, gpu->major << 22 | gpu->minor << 14 | gpu->revision);
    case CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL:
        return ANSWER(cl_uint, gpu->major < 20 ? 16 : 8);
    case CL_DEVICE_FEATURE_CAPABILITIES_INTEL:
        return ANSWER(cl_bitfield, CL_DEVICE_FEATURE_FLAG_DP4A_INTEL |
                                       (has_xmx ? CL_DEVICE_FEATURE_FLAG_DPAS_INTEL : 0));
    case CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR:
        return ANSWER(cl_bitfield, CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR |
                                       CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR);
    case CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR:
    case CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR:
        return ANSWER(cl_bool, CL_TRUE, CL_TRUE, CL_TRUE, CL_TRUE, CL_TRUE, CL_TRUE);
    default:
        return CL_INVALID_VALUE;
    }
}

/* ROCm's devices are OpenCL 2.0, and refuse the questions of later versions. */
static cl_int answer_as_amd(const struct vendor_gpu *gpu, cl_device_info what, struct reply reply)
{
    switch (what) {
    case CL_DEVICE_VENDOR:
        return ANSWER_TEXT("Advanced Micro Devices, Inc.");
    case CL_DEVICE_VENDOR_ID:
        return ANSWER(cl_uint, 0x1002);
    case CL_DEVICE_VERSION:
        return ANSWER_TEXT("OpenCL 2.0 ");
    case CL_DRIVER_VERSION:
        return ANSWER_TEXT("3602.0 (HSA1.1,LC)");
    case CL_DEVICE_OPENCL_C_VERSION:
        return ANSWER_TEXT("OpenCL C 2.0 ");
    case CL_DEVICE_EXTENSIONS:
        return answer_extensions(reply, amd_extensions, gpu->extensions);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        return ANSWER(size_t, 1024, 1024, 1024);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return ANSWER(cl_ulong, (gpu->memory_mib << 20) / 100 * 85);
    case CL_DEVICE_MAX_PARAMETER_SIZE:
        return ANSWER(size_t, 1024);
    case CL_DEVICE_WAVEFRONT_WIDTH_AMD:
        return ANSWER(cl_uint, gpu->least_width);
    case CL_DEVICE_GFXIP_MAJOR_AMD:
        return ANSWER(cl_uint, gpu->major);
    case CL_DEVICE_GFXIP_MINOR_AMD:
        return ANSWER(cl_uint, gpu->minor);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int answer_as_gpu(cl_device_id id, cl_device_info what, size_t room, void *out, size_t *needed)
{
    const struct vendor_gpu *gpu = (const struct vendor_gpu *)id;
    const struct reply reply = {room, out, needed};
    switch (what) {
    case CL_DEVICE_NAME:
        return ANSWER_TEXT(gpu->name);
    case CL_DEVICE_PROFILE:
        return ANSWER_TEXT("FULL_PROFILE");
    case CL_DEVICE_TYPE:
        return ANSWER(cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return ANSWER(cl_bool, gpu->is_integrated);
    case CL_DEVICE_ENDIAN_LITTLE:
        return ANSWER(cl_bool, CL_TRUE);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return ANSWER(cl_uint, gpu->compute_units);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return ANSWER(size_t, gpu->group_limit);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
        return ANSWER(cl_ulong, gpu->memory_mib << 20);
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE:
        return ANSWER(cl_ulong, gpu->cache_kib << 10);
    case CL_DEVICE_LOCAL_MEM_SIZE:
        return ANSWER(cl_ulong, gpu->local_kib << 10);
    case CL_DEVICE_MEM_BASE_ADDR_ALIGN:
        return ANSWER(cl_uint, is_amds(gpu) ? 2048 : 1024);
    case CL_DEVICE_SINGLE_FP_CONFIG:
        return ANSWER(cl_device_fp_config, CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST |
                                               CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF |
                                               CL_FP_FMA | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
    default:
        return is_amds(gpu) ? answer_as_amd(gpu, what, reply) : answer_as_intel(gpu, what, reply);
    }
}

const struct vendor_gpu *find_gpu(const char *target)
{
    for (const struct vendor_gpu *gpu = vendor_gpus; gpu->target; gpu++)
        if (strcmp(gpu->target, target) == 0)
            return gpu;
    return NULL;
}
