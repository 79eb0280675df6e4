/* What the emulated instructions share. Every kernel runs in sub-groups of FAKE_WIDTH. */

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#ifdef cl_intel_subgroups
#define __kernel __kernel __attribute__((intel_reqd_sub_group_size(FAKE_WIDTH)))
#endif

static float fake_widen(ushort bits, bool is_bf16)
{
    return is_bf16 ? as_float((uint)bits << 16) : (float)as_half(bits);
}

/* `sum` plus the products of the two elements in each word. */
static float fake_add_pair(float sum, uint a, uint b, bool is_bf16)
{
    return sum + fake_widen(a, is_bf16) * fake_widen(b, is_bf16) +
           fake_widen(a >> 16, is_bf16) * fake_widen(b >> 16, is_bf16);
}

static int fake_add_bytes(int sum, uint a, bool a_is_signed, uint b, bool b_is_signed)
{
    const int4 products = (a_is_signed ? convert_int4(as_char4(a)) : convert_int4(as_uchar4(a))) *
                          (b_is_signed ? convert_int4(as_char4(b)) : convert_int4(as_uchar4(b)));
    return sum + products.x + products.y + products.z + products.w;
}
