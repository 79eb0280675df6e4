/* Hopper's copy engine and the barriers that it signals. Addresses in shared memory are uints. */

/* The OpenCL compiler targets sm_90, which rejects sm_90a's instructions. They cross it inside a
 * PTX comment; the plugin removes the markers, retargets the PTX and loads it as a binary. */
#define SM90A(ptx) "/*sm90a " ptx " sm90a*/"

/* sm_90a also lifts the 48 KiB limit on declared shared memory. */
#define DECLARE_SHARED(address, bytes)                                                            \
    __asm__ volatile(SM90A(".shared .align 1024 .b8 shared_bytes[%1]; mov.u32 %0, shared_bytes;") \
                     : "=r"(address)                                                              \
                     : "n"(bytes))

/* The warp's number, in a form that the assembler knows to be the same in all its lanes. */
INLINE int warp_index(void)
{
    return word_of_lane(get_local_id(0) / 32, 0);
}

/* True in one lane, always the same. The assembler then knows that lane to be alone, and issues
 * copies without first making their operands uniform. */
INLINE bool is_elected(void)
{
    uint elected = 0;
    __asm__ volatile(SM90A("{.reg .pred p; elect.sync _|p, -1; @p mov.u32 %0, 1;}")
                     : "+r"(elected));
    return elected;
}

/* All of a warpgroup: "dec" hands registers back, and "inc" waits for them. */
#define SET_REGISTERS(direction, count) \
    __asm__ volatile(SM90A("setmaxnreg." direction ".sync.aligned.u32 %0;")::"n"(count))

INLINE void sync_warp(void)
{
    __asm__ volatile("bar.warp.sync -1;" ::: "memory");
}

/* Stands between ordinary writes to shared memory and the copy engine or the tensor cores. */
INLINE void fence_shared(void)
{
    __asm__ volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/* Planes of lines of adjacent elements, copied in boxes whose lines have 64 or 128 bytes. */
typedef struct {
    input start;
    uint columns, lines, planes;
    long line_pitch, plane_pitch;
    uint element_bytes, box_columns, box_lines, box_planes;
} boxed_tensor;

#define SET_FIELD(field, type, value) \
    "tensormap.replace.tile." field ".shared::cta.b1024." type " [%0], " value ";"

/* A whole warp drafts a tensor map in shared memory and publishes it at `map`. Each group makes
 * its own maps, so a launch needs no set-up and the host never needs a device address. */
INLINE void make_map(output map, uint draft, boxed_tensor of)
{
    const uint lane = get_local_id(0) % 32;
    __asm__ volatile("st.shared.b32 [%0], 0;" ::"r"(draft + 4 * lane) : "memory");
    sync_warp();
    if (lane == 0) {
        /* clang-format off */
        __asm__ volatile(
            SM90A(SET_FIELD("global_address", "b64", "%1") SET_FIELD("rank", "b32", "2")
                  SET_FIELD("global_dim", "b32", "0, %2") SET_FIELD("global_dim", "b32", "1, %3")
                  SET_FIELD("global_dim", "b32", "2, %4") SET_FIELD("global_stride", "b64", "0, %5")
                  SET_FIELD("global_stride", "b64", "1, %6") SET_FIELD("box_dim", "b32", "0, %7")
                  SET_FIELD("box_dim", "b32", "1, %8") SET_FIELD("box_dim", "b32", "2, %9")
                  SET_FIELD("element_stride", "b32", "0, 1")
                  SET_FIELD("element_stride", "b32", "1, 1")
                  SET_FIELD("element_stride", "b32", "2, 1") SET_FIELD("elemtype", "b32", "6")
                  SET_FIELD("interleave_layout", "b32", "0") SET_FIELD("swizzle_mode", "b32", "3")
                  SET_FIELD("fill_mode", "b32", "0"))
            :: "r"(draft), "l"(of.start), "r"(of.columns), "r"(of.lines), "r"(of.planes),
               "l"(of.line_pitch), "l"(of.plane_pitch), "r"(of.box_columns), "r"(of.box_lines),
               "r"(of.box_planes)
            : "memory");
        /* clang-format on */
        if (of.element_bytes == 4)
            __asm__ volatile(SM90A(SET_FIELD("elemtype", "b32", "7"))::"r"(draft) : "memory");
        if (of.box_columns * of.element_bytes == 64)
            __asm__ volatile(SM90A(SET_FIELD("swizzle_mode", "b32", "2"))::"r"(draft) : "memory");
    }
    sync_warp();
    __asm__ volatile("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu"
                     ".sync.aligned [%0], [%1], 128;" ::"l"(map),
                     "r"(draft)
                     : "memory");
}

/* A work-item calls this before it uses a map, after a barrier with the map's maker. */
INLINE void acquire_map(input map)
{
    __asm__ volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map) : "memory");
}

/* Both ends are aligned to 16 bytes. */
INLINE void load_run(uint to, input from, uint bytes, uint full)
{
    __asm__ volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                     " [%0], [%1], %2, [%3];" ::"r"(to),
                     "l"(from), "r"(bytes), "r"(full)
                     : "memory");
}

INLINE void load_box(uint to, input map, int column, int line, int plane, uint full)
{
    __asm__ volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
                     " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(to),
                     "l"(map), "r"(column), "r"(line), "r"(plane), "r"(full)
                     : "memory");
}

INLINE void store_box(uint from, input map, int column, int line)
{
    __asm__ volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group"
                     " [%0, {%1, %2, %3}], [%4]; cp.async.bulk.commit_group;" ::"l"(map),
                     "r"(column), "r"(line), "r"(0), "r"(from)
                     : "memory");
}

/* A ring of buffers has two barriers for each stage: the copy engine signals the first when the
 * stage is full, and the consumers signal the second when it is free. Turns count from 0. */
typedef struct {
    uint barriers, stages;
} ring;

#define RING_BYTES(stages) (16 * (stages))

INLINE uint full_barrier(ring of, uint turn)
{
    return of.barriers + 16 * (turn % of.stages);
}

/* The first work-items of the group call this, and a barrier follows. */
INLINE void open_ring(ring of, uint producers, uint consumers)
{
    if (get_local_id(0) >= of.stages)
        return;
    __asm__ volatile(
        "mbarrier.init.shared::cta.b64 [%0], %1;"
        "mbarrier.init.shared::cta.b64 [%0 + 8], %2;" ::"r"(full_barrier(of, get_local_id(0))),
        "r"(producers), "r"(consumers)
        : "memory");
    fence_shared();
}

/* Bounded, so that a wrong phase is a device error and not a hung card. */
INLINE void wait_for_phase(uint barrier_address, uint phase)
{
    __asm__ volatile("{.reg .pred p; .reg .u32 tries; mov.u32 tries, 0;"
                     "again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @p bra done;"
                     "add.u32 tries, tries, 1; setp.lt.u32 p, tries, 0x400000; @p bra again;"
                     "trap; done:}" ::"r"(barrier_address),
                     "r"(phase & 1)
                     : "memory");
}

/* A producer gets the barrier that its loads must signal. */
INLINE uint await_free_stage(ring of, uint turn)
{
    const uint full = full_barrier(of, turn);
    wait_for_phase(full + 8, turn / of.stages + 1);
    return full;
}

INLINE uint expect_bytes(uint full, uint bytes)
{
    __asm__ volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(full),
                     "r"(bytes)
                     : "memory");
    return full;
}

INLINE uint claim_stage(ring of, uint turn, uint bytes)
{
    return expect_bytes(await_free_stage(of, turn), bytes);
}

INLINE void await_stage(ring of, uint turn)
{
    wait_for_phase(full_barrier(of, turn), turn / of.stages);
}

/* Each consumer warp calls this once for a turn. */
INLINE void free_stage(ring of, uint turn)
{
    if (get_local_id(0) % 32 == 0)
        __asm__ volatile(
            "mbarrier.arrive.shared::cta.b64 _, [%0 + 8];" ::"r"(full_barrier(of, turn))
            : "memory");
}
