/* The k best elements. An item is a row, which passes through a heap with the worst of them on top.
 */
#include "cpu/ops.h"

/* Lower is better, and of equal ranks the earlier place. */
struct standing {
    uint64_t rank;
    int64_t place;
};

static bool is_better(struct standing a, struct standing b)
{
    return a.rank < b.rank || (a.rank == b.rank && a.place < b.place);
}

/* Ordered like the values of i64, u64 or f64, with both zeros equal and every NaN on top. */
static uint64_t key_of(clatch_dtype dtype, uint64_t bits)
{
    const uint64_t sign = UINT64_C(1) << 63, size = bits & ~sign, infinity = UINT64_C(0x7ff) << 52;
    if (dtype != CLATCH_F64)
        return dtype == CLATCH_I64 ? bits ^ sign : bits;
    return size > infinity ? UINT64_MAX : bits & sign ? sign - size : sign + size;
}

/* Puts `item` at `slot` or below it. */
static void sink(struct standing *heap, int64_t count, int64_t slot, struct standing item)
{
    for (int64_t child; (child = 2 * slot + 1) < count; slot = child) {
        child += child + 1 < count && is_better(heap[child], heap[child + 1]);
        if (!is_better(item, heap[child]))
            break;
        heap[slot] = heap[child];
    }
    heap[slot] = item;
}

static void keep_best(const struct cpu_call *call, struct row x, struct standing *heap, int64_t k)
{
    const int64_t length = inner_length(call_input(call), 0);
    const clatch_dtype wide = dtype_is_signed_integer(x.dtype)     ? CLATCH_I64
                              : dtype_is_unsigned_integer(x.dtype) ? CLATCH_U64
                                                                   : CLATCH_F64;
    const uint64_t flip = call->task->params.wants_smallest ? 0 : UINT64_MAX;
    for (int64_t slot = 0; slot < k; slot++)
        heap[slot] = (struct standing){UINT64_MAX, INT64_MAX};
    uint64_t tile[TILE];
    for (int64_t place = 0; place < length; place++) {
        if (place % TILE == 0)
            row_copy(call->loops, (struct row){(char *)tile, wide, 1}, row_from(x, place),
                     min_i64(TILE, length - place));
        const struct standing item = {key_of(wide, tile[place % TILE]) ^ flip, place};
        if (is_better(item, heap[0]))
            sink(heap, k, 0, item);
    }
}

static void top_of_row(const void *context, int64_t item, void *scratch)
{
    const struct cpu_call *call = context;
    const struct position at = call_batch(call, item);
    const struct row x = task_row(call->task, CLATCH_OPERAND_IN, &at),
                     values = task_row(call->task, CLATCH_OPERAND_OUT, &at),
                     places = task_row(call->task, CLATCH_TOP_K_PLACES, &at);
    struct standing *heap = scratch;
    const int64_t k = inner_length(call_output(call), 0);
    keep_best(call, x, heap, k);
    for (int64_t slot = k - 1; slot >= 0; slot--) {
        int64_t place = heap[0].place;
        row_copy(call->loops, row_from(values, slot), row_from(x, place), 1);
        row_copy(call->loops, row_from(places, slot), (struct row){(char *)&place, CLATCH_I64, 1},
                 1);
        sink(heap, slot, 0, heap[slot]);
    }
}

clatch_status cpu_top_k(const struct cpu_call *call)
{
    struct job job = job_over_rows(call, top_of_row);
    job.scratch_bytes = (size_t)inner_length(call_output(call), 0) * sizeof(struct standing);
    job.item_cost = inner_length(call_input(call), 0);
    return workers_run(call->workers, &job);
}
