#include "core/ops/composite.h"

#include "core/graph/recording.h"

#include <stdlib.h>

void composite_end(struct composite *composite)
{
    while (composite->count > 0)
        clatch_tensor_release(composite->tensors[--composite->count]);
    free((void *)composite->tensors);
}

clatch_status composite_keep(struct composite *composite, clatch_tensor *tensor)
{
    TRY(tensor_keep_if(array_reserve((void *)&composite->tensors, sizeof(clatch_tensor *),
                                     composite->count + 1, &composite->capacity),
                       &tensor));
    composite->tensors[composite->count++] = tensor;
    return CLATCH_OK;
}

clatch_status composite_check(struct call *call, const clatch_operand *wanted)
{
    TRY(call_require_shape(call, CLATCH_OPERAND_OUT, wanted));
    for (int place = 0; place < call->op.task.operand_count; place++)
        if (call->op.storages[place])
            clatch_tensor_shape(call->tensors[place]);
    return call_check_memory(call);
}

clatch_status composite_temporary(struct composite *composite, const clatch_operand *like,
                                  clatch_tensor **temporary)
{
    TRY(result_create_like(composite->stream, like->dtype, like->rank, like->shape, NULL,
                           temporary));
    return composite_keep(composite, *temporary);
}

clatch_status composite_view(struct composite *composite, const clatch_tensor *base,
                             const clatch_operand *layout, clatch_tensor **view)
{
    TRY(clatch_tensor_view(base, base->view.dtype, layout->rank, layout->shape, layout->strides,
                           layout->byte_offset - base->view.byte_offset, view));
    return composite_keep(composite, *view);
}

clatch_status composite_reshape(struct composite *composite, const clatch_tensor *base,
                                const clatch_operand *shape, clatch_tensor **reshaped)
{
    clatch_operand layout = *shape;
    if (layout_is_empty(&layout) || !layout_reshape(&base->view, &layout)) {
        clatch_tensor *packed;
        TRY(composite_temporary(composite, &base->view, &packed));
        TRY(clatch_copy(composite->stream, packed, base));
        base = packed;
        layout_make_contiguous(&layout);
    }
    layout.byte_offset = base->view.byte_offset;
    return composite_view(composite, base, &layout, reshaped);
}
