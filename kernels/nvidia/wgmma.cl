/* Hopper's warpgroup matrix instructions, on tiles that tma.cl has loaded. MMA_TYPE: f16 or bf16.
 */

/* A wgmma of N columns names its N / 2 accumulators one by one. */
#define FOUR(d, i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SIXTEEN(d, i) FOUR(d, i), FOUR(d, i + 4), FOUR(d, i + 8), FOUR(d, i + 12)
#define OPERANDS_32(d) SIXTEEN(d, 0)
#define OPERANDS_64(d) OPERANDS_32(d), SIXTEEN(d, 16)
#define OPERANDS_96(d) OPERANDS_64(d), SIXTEEN(d, 32)
#define OPERANDS_128(d) OPERANDS_96(d), SIXTEEN(d, 48)
#define OPERANDS_160(d) OPERANDS_128(d), SIXTEEN(d, 64)
#define OPERANDS_192(d) OPERANDS_160(d), SIXTEEN(d, 80)
#define OPERANDS_224(d) OPERANDS_192(d), SIXTEEN(d, 96)
#define OPERANDS_256(d) OPERANDS_224(d), SIXTEEN(d, 112)
#define REGISTERS_32 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define REGISTERS_64                                          \
    REGISTERS_32 ", %16, %17, %18, %19, %20, %21, %22, %23, " \
                 "%24, %25, %26, %27, %28, %29, %30, %31"
#define REGISTERS_96                                          \
    REGISTERS_64 ", %32, %33, %34, %35, %36, %37, %38, %39, " \
                 "%40, %41, %42, %43, %44, %45, %46, %47"
#define REGISTERS_128                                         \
    REGISTERS_96 ", %48, %49, %50, %51, %52, %53, %54, %55, " \
                 "%56, %57, %58, %59, %60, %61, %62, %63"
#define REGISTERS_160                                          \
    REGISTERS_128 ", %64, %65, %66, %67, %68, %69, %70, %71, " \
                  "%72, %73, %74, %75, %76, %77, %78, %79"
#define REGISTERS_192                                          \
    REGISTERS_160 ", %80, %81, %82, %83, %84, %85, %86, %87, " \
                  "%88, %89, %90, %91, %92, %93, %94, %95"
#define REGISTERS_224                                              \
    REGISTERS_192 ", %96, %97, %98, %99, %100, %101, %102, %103, " \
                  "%104, %105, %106, %107, %108, %109, %110, %111"
#define REGISTERS_256                                                  \
    REGISTERS_224 ", %112, %113, %114, %115, %116, %117, %118, %119, " \
                  "%120, %121, %122, %123, %124, %125, %126, %127"

#if MMA_TYPE == TYPE_F16
#define MMA_NAME "f16"
#else
#define MMA_NAME "bf16"
#endif

#define WGMMA_START(n)                                                               \
    "{.reg .pred p; setp.ne.b32 p, %[keep], 0; wgmma.mma_async.sync.aligned.m64n" #n \
    "k16.f32." MMA_NAME "." MMA_NAME " {" REGISTERS_##n "}, "
#define WGMMA_OPERANDS(n, d) OPERANDS_##n(d)

/* d[64, n] = a b^T, plus d if `accumulate`, with both inputs in shared memory. */
#define WGMMA(n, d, a_tile, a_along_k, b_tile, b_along_k, accumulate)                    \
    __asm__ volatile(SM90A(WGMMA_START(n) "%[a], %[b], p, 1, 1, %[flip_a], %[flip_b];}") \
                     : WGMMA_OPERANDS(n, d)                                              \
                     : [a] "l"(a_tile), [b] "l"(b_tile), [keep] "r"((int)(accumulate)),  \
                       [flip_a] "n"(!(a_along_k)), [flip_b] "n"(!(b_along_k)))

/* d[64, n] += a b, with `a` in four registers and `b` adjacent along n. */
#define WGMMA_FROM_REGISTERS(n, d, a, b_tile)                                                  \
    __asm__ volatile(SM90A(WGMMA_START(n) "{%[a0], %[a1], %[a2], %[a3]}, %[b], p, 1, 1, 1;}")  \
                     : WGMMA_OPERANDS(n, d)                                                    \
                     : [a0] "r"((a)[0]), [a1] "r"((a)[1]), [a2] "r"((a)[2]), [a3] "r"((a)[3]), \
                       [b] "l"(b_tile), [keep] "r"(1))

#define WGMMA_BEGIN() __asm__ volatile(SM90A("wgmma.fence.sync.aligned;")::: "memory")
#define WGMMA_COMMIT() __asm__ volatile(SM90A("wgmma.commit_group.sync.aligned;")::: "memory")
#define WGMMA_WAIT(pending) \
    __asm__ volatile(SM90A("wgmma.wait_group.sync.aligned %0;")::"n"(pending) : "memory")

/* Keeps the compiler from moving uses of accumulators across a fence or a wait. */
#define PIN(n, d) __asm__ volatile("" : WGMMA_OPERANDS(n, d)::"memory")

/* Three warpgroups start with 168 registers each. The one that loads keeps some, and hands the rest
 * to the two that multiply. */
#define GIVE_UP_REGISTERS(kept) \
    if (GROUP == 384)           \
    SET_REGISTERS("dec", kept)
#define TAKE_REGISTERS(kept) \
    if (GROUP == 384)        \
    SET_REGISTERS("inc", (3 * 168 - (kept)) / 2)

/* Describes swizzled boxes of 128-byte lines. When the lines run along M or N, each 64 of those
 * are a box of `box_bytes`. Adding bytes / 16 to a descriptor moves it. */
INLINE ulong describe(uint address, uint box_bytes)
{
    return (address & 0x3ffff) >> 4 | (ulong)(box_bytes >> 4) << 16 | 64UL << 32 | 1UL << 62;
}
