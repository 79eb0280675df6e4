/* The functions of cl_arm_integer_dot_product_int8, and cl_qcom_subgroup_shuffle's for a whole
 * wave.
 */

#define CLK_SUB_GROUP_SHUFFLE_WIDTH_WAVE_SIZE_QCOM 0
#define qcom_sub_group_shuffle_xor(word, distance, width, otherwise) \
    intel_sub_group_shuffle_xor(word, distance)

__attribute__((overloadable)) static int fake_arm_dot(char4 a, char4 b)
{
    return fake_add_bytes(0, as_uint(a), true, as_uint(b), true);
}

__attribute__((overloadable)) static uint fake_arm_dot(uchar4 a, uchar4 b)
{
    return fake_add_bytes(0, as_uint(a), false, as_uint(b), false);
}

#define arm_dot fake_arm_dot
