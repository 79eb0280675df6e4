/* Views: other layouts over a tensor's storage. */
#include "core/tensor/view.h"

#include "backend/footprint.h"
#include "base/dtype.h"
#include "base/numbers.h"
#include "core/api/edge.h"
#include "core/graph/script.h"

#include <inttypes.h>

static bool within_limit(int64_t value, int64_t limit)
{
    return value >= -limit && value <= limit;
}

clatch_status tensor_check_strides(const clatch_operand *view)
{
    for (int axis = 0; axis < view->rank; axis++)
        if (!within_limit(view->strides[axis],
                          TENSOR_MAX_ELEMENTS / max_i64(view->shape[axis] - 1, 1)))
            return REFUSE("strides %s are too large for shape %s",
                          LIST_TEXT(view->rank, view->strides), SHAPE_TEXT(view));
    if (!dtype_is_quantised(view->dtype))
        return CLATCH_OK;
    const struct dtype_traits *traits = dtype_traits(view->dtype);
    bool whole = inner_stride(view, 0) == 1 && inner_length(view, 0) % traits->block_length == 0;
    for (int axis = 0; axis < view->rank - 1; axis++)
        whole = whole && view->strides[axis] % traits->block_length == 0;
    if (!whole)
        return REFUSE("shape %s with strides %s splits the blocks of %s, which are %d elements "
                      "along the last axis",
                      SHAPE_TEXT(view), LIST_TEXT(view->rank, view->strides), traits->name,
                      traits->block_length);
    return CLATCH_OK;
}

clatch_status view_check(const clatch_operand *view, const char *address, int64_t bytes)
{
    TRY(tensor_check_strides(view));
    const struct dtype_traits *traits = dtype_traits(view->dtype);
    const int alignment = dtype_alignment(view->dtype);
    /* Wrapped memory may start anywhere. */
    const int64_t start = view->byte_offset + (int64_t)((uintptr_t)address % alignment);
    if (start % alignment)
        return REFUSE("the view starts at byte %" PRId64 ", but %s needs a multiple of %d", start,
                      traits->name, alignment);
    struct footprint footprint;
    footprint_of_view(view, &footprint);
    if (footprint.start < 0 || footprint.end > bytes)
        return REFUSE("a %s view of shape %s and strides %s reaches from byte %" PRId64
                      " to %" PRId64 ", outside the memory of %" PRId64 " bytes",
                      traits->name, SHAPE_TEXT(view), LIST_TEXT(view->rank, view->strides),
                      footprint.start, footprint.end, bytes);
    return CLATCH_OK;
}

static clatch_status make_view(const clatch_tensor *base, const struct view_change *change,
                               bool varies, const clatch_operand *layout, clatch_tensor **view)
{
    REQUIRE(view);
    TRY(view_check(layout, base->storage->address, base->storage->bytes));
    TRY(tensor_wrap(base->storage, layout, view));
    return varies || base->script ? tensor_keep_if(script_note_view(base, change, *view), view)
                                  : CLATCH_OK;
}

clatch_status clatch_tensor_view(const clatch_tensor *base, clatch_dtype dtype, int rank,
                                 const int64_t *shape, const int64_t *strides, int64_t byte_offset,
                                 clatch_tensor **view)
{
    API_CALL;
    REQUIRE(base);
    clatch_operand layout;
    TRY(tensor_describe(dtype, rank, shape, &layout));
    for (int axis = 0; strides && axis < rank; axis++)
        layout.strides[axis] = strides[axis];
    if (!within_limit(byte_offset, base->storage->bytes))
        return REFUSE("byte_offset %" PRId64 " is outside the memory of %" PRId64 " bytes",
                      byte_offset, base->storage->bytes);
    layout.byte_offset = base->view.byte_offset + byte_offset;
    return make_view(base, &(struct view_change){.kind = VIEW_ANY}, false, &layout, view);
}

clatch_status clatch_tensor_part(const clatch_tensor *base, clatch_part part, clatch_tensor **view)
{
    API_CALL;
    REQUIRE(base);
    if ((unsigned)part > CLATCH_PART_IMAGINARY)
        return REFUSE("part is %d, which is no part", (int)part);
    if (!dtype_is_complex(base->view.dtype))
        return REFUSE("base has type %s, which is not complex",
                      clatch_dtype_name(base->view.dtype));
    clatch_operand layout = base->view;
    layout_take_part(&layout, part);
    return make_view(base, &(struct view_change){.kind = VIEW_ANY}, false, &layout, view);
}

static clatch_status reshape(const clatch_operand *from, int rank, const int64_t *shape,
                             clatch_operand *to)
{
    TRY(tensor_describe(from->dtype, rank, shape, to));
    to->byte_offset = from->byte_offset;
    if (layout_count(to) != layout_count(from))
        return REFUSE("shape %s has another number of elements than the base's %s", SHAPE_TEXT(to),
                      SHAPE_TEXT(from));
    if (!layout_is_empty(from) && !layout_reshape(from, to))
        return REFUSE("shape %s with strides %s cannot be seen as %s; copy it first",
                      SHAPE_TEXT(from), LIST_TEXT(from->rank, from->strides), SHAPE_TEXT(to));
    return CLATCH_OK;
}

static clatch_status broadcast(clatch_operand *view, int rank, const int64_t *shape)
{
    clatch_operand widest;
    TRY(tensor_describe(CLATCH_U8, rank, shape, &widest));
    layout_widen(&widest, view->rank, view->shape);
    if (!layout_broadcast(view, &widest))
        return REFUSE("shape %s does not broadcast with %s", SHAPE_TEXT(view),
                      LIST_TEXT(rank, shape));
    return tensor_describe(view->dtype, view->rank, view->shape, &widest);
}

static bool slice_fits(int64_t length, int64_t start, int64_t count, int64_t step)
{
    if (count <= 0 || start < 0 || start >= length)
        return count == 0 && start >= 0 && start <= length;
    int64_t last;
    return !__builtin_mul_overflow(count - 1, step, &last) &&
           !__builtin_add_overflow(last, start, &last) && last >= 0 && last < length;
}

static clatch_status slice(clatch_operand *view, int axis, int64_t start, int64_t count,
                           int64_t step)
{
    if (!slice_fits(view->shape[axis], start, count, step))
        return REFUSE("start %" PRId64 ", count %" PRId64 " and step %" PRId64
                      " do not fit axis %d of shape %s",
                      start, count, step, axis, SHAPE_TEXT(view));
    const struct dtype_traits *traits = dtype_traits(view->dtype);
    if (axis == view->rank - 1 && start % traits->block_length)
        return REFUSE("start %" PRId64 " splits the blocks of %s, which are %d elements long",
                      start, traits->name, traits->block_length);
    view->shape[axis] = count;
    /* A step of 0 can make the axis longer than it was. */
    clatch_operand unused;
    TRY(tensor_describe(view->dtype, view->rank, view->shape, &unused));
    if (!layout_is_empty(view))
        view->byte_offset += dtype_bytes(view->dtype, start * view->strides[axis]);
    if (count > 1)
        view->strides[axis] *= step;
    return CLATCH_OK;
}

clatch_status view_apply(const struct view_change *change, const clatch_operand *from,
                         clatch_operand *to)
{
    const int64_t *numbers = change->numbers;
    if (change->kind == VIEW_RESHAPE)
        return reshape(from, change->count, numbers, to);
    *to = *from;
    if (change->kind == VIEW_BROADCAST)
        return broadcast(to, change->count, numbers);
    if (change->kind == VIEW_SLICE)
        return slice(to, (int)numbers[SLICE_AXIS], numbers[SLICE_START], numbers[SLICE_COUNT],
                     numbers[SLICE_STEP]);
    for (int axis = 0; axis < from->rank; axis++) {
        to->shape[axis] = from->shape[numbers[axis]];
        to->strides[axis] = from->strides[numbers[axis]];
    }
    return CLATCH_OK;
}

/* The numbers may be symbols. */
static clatch_status change_view(const clatch_tensor *base, struct view_change change,
                                 const int64_t *shape, clatch_tensor **view)
{
    REQUIRE(base);
    TRY(tensor_check_rank(change.count, shape));
    for (int at = 0; at < change.count; at++)
        change.numbers[at] = shape[at];
    struct view_change present = change;
    const bool varies = lengths_peek(change.count, shape, present.numbers);
    clatch_operand layout;
    TRY(view_apply(&present, &base->view, &layout));
    return make_view(base, &change, varies, &layout, view);
}

clatch_status clatch_tensor_reshape(const clatch_tensor *base, int rank, const int64_t *shape,
                                    clatch_tensor **view)
{
    API_CALL;
    return change_view(base, (struct view_change){VIEW_RESHAPE, rank, {0}}, shape, view);
}

clatch_status clatch_tensor_broadcast(const clatch_tensor *base, int rank, const int64_t *shape,
                                      clatch_tensor **view)
{
    API_CALL;
    return change_view(base, (struct view_change){VIEW_BROADCAST, rank, {0}}, shape, view);
}

clatch_status clatch_tensor_permute(const clatch_tensor *base, const int *axes,
                                    clatch_tensor **view)
{
    API_CALL;
    REQUIRE(base);
    if (base->view.rank > 0)
        REQUIRE(axes);
    int64_t resolved[CLATCH_MAX_RANK];
    bool seen[CLATCH_MAX_RANK] = {false};
    for (int at = 0; at < base->view.rank; at++) {
        int axis;
        TRY(tensor_resolve_axis(base, axes[at], &axis));
        if (seen[axis])
            return REFUSE("axes names axis %d twice", axis);
        seen[axis] = true;
        resolved[at] = axis;
    }
    return change_view(base, (struct view_change){VIEW_PERMUTE, base->view.rank, {0}}, resolved,
                       view);
}

clatch_status clatch_tensor_slice(const clatch_tensor *base, int axis, int64_t start, int64_t count,
                                  int64_t step, clatch_tensor **view)
{
    API_CALL;
    REQUIRE(base);
    TRY(tensor_resolve_axis(base, axis, &axis));
    return change_view(base, (struct view_change){VIEW_SLICE, SLICE_NUMBERS, {0}},
                       (const int64_t[]){axis, start, count, step}, view);
}
