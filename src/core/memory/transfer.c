/* Moving a tensor's elements between the host and the device. */
#include "core/ops/call.h"

#include <clatch/memory.h>

struct transfer {
    clatch_stream *stream;
    const clatch_tensor *tensor;
    /* One of the two is NULL. */
    const void *source;
    void *destination;
    size_t bytes;
    bool is_async;
};

static clatch_status move_packed(const struct transfer *transfer, const clatch_operand *packed)
{
    clatch_stream *stream = transfer->stream;
    const size_t offset = (size_t)packed->byte_offset;
    stream->busy = true;
    if (transfer->is_async && stream->device->backend->interop)
        return transfer->source
                   ? CALL_BACKEND(stream->device, interop->write_async, stream->queue,
                                  packed->memory, offset, transfer->source, transfer->bytes)
                   : CALL_BACKEND(stream->device, interop->read_async, stream->queue,
                                  packed->memory, offset, transfer->destination, transfer->bytes);
    if (transfer->source)
        return CALL_BACKEND(stream->device, write, stream->queue, packed->memory, offset,
                            transfer->source, transfer->bytes);
    TRY(CALL_BACKEND(stream->device, read, stream->queue, packed->memory, offset,
                     transfer->destination, transfer->bytes));
    stream->busy = false;
    return CLATCH_OK;
}

static clatch_status copy_on_device(clatch_stream *stream, const clatch_tensor *to,
                                    const clatch_tensor *from)
{
    for (int part = 0; part <= dtype_is_complex(to->view.dtype); part++) {
        struct op op;
        op_init(&op, CLATCH_TASK_COPY);
        *op_add_operand(&op, CLATCH_OPERAND_OUT, to->storage) = to->view;
        *op_add_operand(&op, CLATCH_OPERAND_IN, from->storage) = from->view;
        op.task.batch_rank = to->view.rank;
        op_move_blocks_as_bytes(&op);
        op_take_part(&op, (clatch_part)part);
        task_normalise(&op.task);
        TRY(stream_run(stream, &op.task));
    }
    return CLATCH_OK;
}

static clatch_status move_through(const struct transfer *transfer, const clatch_tensor *packed)
{
    const bool staged = packed != transfer->tensor;
    if (staged && transfer->destination)
        TRY(copy_on_device(transfer->stream, packed, transfer->tensor));
    TRY(move_packed(transfer, &packed->view));
    if (staged && transfer->source)
        TRY(copy_on_device(transfer->stream, transfer->tensor, packed));
    return CLATCH_OK;
}

static clatch_status lock_and_move(const struct transfer *transfer, const clatch_tensor *packed)
{
    clatch_stream *stream = transfer->stream;
    TRY(stream_claim(stream, transfer->tensor->storage));
    TRY(stream_claim(stream, packed->storage));
    TRY(stream_enter(stream));
    return stream_leave(stream, transfer->bytes ? move_through(transfer, packed) : CLATCH_OK);
}

static clatch_status check_transfer(const struct transfer *transfer)
{
    const clatch_tensor *tensor = transfer->tensor;
    TRY(check_stream(transfer->stream));
    TRY(check_tensor(transfer->stream, tensor, "tensor", ANY_TYPE));
    TRY(check_has_memory(tensor));
    if (transfer->bytes != clatch_tensor_byte_count(tensor))
        return REFUSE("bytes is %zu, but %s of shape %s takes %zu", transfer->bytes,
                      clatch_dtype_name(tensor->view.dtype), SHAPE_TEXT(&tensor->view),
                      clatch_tensor_byte_count(tensor));
    if (transfer->bytes && !transfer->source && !transfer->destination)
        return REFUSE("data is NULL");
    return transfer->source ? check_writable(tensor, "tensor") : CLATCH_OK;
}

/* Backends transfer plain ranges of bytes, so other layouts go through a packed copy. */
static clatch_status run_transfer(const struct transfer *transfer)
{
    TRY(check_transfer(transfer));
    const clatch_operand *view = &transfer->tensor->view;
    if (!transfer->bytes || layout_is_contiguous(view))
        return lock_and_move(transfer, transfer->tensor);
    clatch_tensor *packed;
    TRY(clatch_tensor_create(transfer->stream->device, view->dtype, view->rank, view->shape,
                             &packed));
    const clatch_status status = lock_and_move(transfer, packed);
    clatch_tensor_release(packed);
    return status;
}

clatch_status clatch_tensor_write(clatch_stream *stream, clatch_tensor *tensor, const void *data,
                                  size_t bytes)
{
    API_CALL;
    return run_transfer(&(struct transfer){stream, tensor, data, NULL, bytes, false});
}

clatch_status clatch_tensor_read(clatch_stream *stream, const clatch_tensor *tensor, void *data,
                                 size_t bytes)
{
    API_CALL;
    return run_transfer(&(struct transfer){stream, tensor, NULL, data, bytes, false});
}

clatch_status clatch_tensor_write_async(clatch_stream *stream, clatch_tensor *tensor,
                                        const void *data, size_t bytes)
{
    API_CALL;
    return run_transfer(&(struct transfer){stream, tensor, data, NULL, bytes, true});
}

clatch_status clatch_tensor_read_async(clatch_stream *stream, const clatch_tensor *tensor,
                                       void *data, size_t bytes)
{
    API_CALL;
    return run_transfer(&(struct transfer){stream, tensor, NULL, data, bytes, true});
}
