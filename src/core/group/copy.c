/* Copies between any two devices. */
#include "base/dtype.h"
#include "core/group/job.h"
#include "core/group/loan.h"
#include "core/ops/call.h"

#include <stdlib.h>

enum {
    MAX_BOUNCE_BYTES = 8 << 20
};

struct route {
    clatch_stream *out_stream, *x_stream;
    void *bounce;
};

/* Halves the tensors until a piece fits the bounce buffer. */
static clatch_status copy_in_pieces(const struct route *route, clatch_tensor *out,
                                    const clatch_tensor *x)
{
    const size_t bytes = clatch_tensor_byte_count(x);
    if (bytes <= MAX_BOUNCE_BYTES) {
        TRY(clatch_tensor_read(route->x_stream, x, route->bounce, bytes));
        return clatch_tensor_write(route->out_stream, out, route->bounce, bytes);
    }
    int axis = 0;
    while (x->view.shape[axis] == 1)
        axis++;
    const int64_t length = x->view.shape[axis],
                  block = axis == x->view.rank - 1 ? dtype_traits(x->view.dtype)->block_length : 1,
                  cuts[] = {0, length / block / 2 * block, length};
    for (int half = 0; half < 2; half++) {
        clatch_tensor to = *out, from = *x;
        view_narrow(&to.view, axis, cuts[half], cuts[half + 1] - cuts[half]);
        view_narrow(&from.view, axis, cuts[half], cuts[half + 1] - cuts[half]);
        TRY(copy_in_pieces(route, &to, &from));
    }
    return CLATCH_OK;
}

/* NULL unless the tensor is plain host memory, in the form that transfers take. */
static char *packed_address(const clatch_tensor *tensor)
{
    const struct storage *storage = tensor->storage;
    return !storage->device->is_opencl && layout_is_contiguous(&tensor->view)
               ? storage->address + tensor->view.byte_offset
               : NULL;
}

clatch_status copy_through_host(clatch_stream *out_stream, clatch_tensor *out,
                                clatch_stream *x_stream, const clatch_tensor *x)
{
    const size_t bytes = clatch_tensor_byte_count(x);
    if (!bytes)
        return CLATCH_OK;
    if (packed_address(x))
        return clatch_tensor_write(out_stream, out, packed_address(x), bytes);
    if (packed_address(out))
        return clatch_tensor_read(x_stream, x, packed_address(out), bytes);
    const struct route route = {out_stream, x_stream,
                                malloc(bytes < MAX_BOUNCE_BYTES ? bytes : MAX_BOUNCE_BYTES)};
    REQUIRE_MEMORY(route.bounce);
    const clatch_status status = copy_in_pieces(&route, out, x);
    free(route.bounce);
    return status;
}

static clatch_status copy_from_loan(clatch_stream *out_stream, clatch_tensor *out,
                                    clatch_stream *x_stream, const clatch_tensor *x)
{
    TRY(stream_claim(x_stream, x->storage));
    TRY(clatch_stream_synchronize(x_stream));
    clatch_tensor *loan;
    TRY(tensor_lend(x, out_stream->device, true, &loan));
    const clatch_status status = clatch_copy(out_stream, out, loan);
    clatch_tensor_release(loan);
    return status == CLATCH_OK ? clatch_stream_synchronize(out_stream) : status;
}

static clatch_status check_end(clatch_stream *stream, const char *stream_name,
                               const clatch_tensor *tensor, const char *name)
{
    TRY(prefix_failure(stream_name, stream_enter(stream)));
    stream_leave(stream, CLATCH_OK);
    TRY(check_tensor(stream, tensor, name, ANY_TYPE));
    return prefix_failure(name, check_has_memory(tensor));
}

clatch_status clatch_copy_between(clatch_stream *out_stream, clatch_tensor *out,
                                  clatch_stream *x_stream, const clatch_tensor *x)
{
    API_CALL;
    TRY(check_end(out_stream, "out_stream", out, "out"));
    TRY(check_end(x_stream, "x_stream", x, "x"));
    TRY(check_writable(out, "out"));
    if (out->view.dtype != x->view.dtype || !layout_same_shape(&out->view, &x->view))
        return REFUSE("out is %s of shape %s, but x is %s of shape %s",
                      clatch_dtype_name(out->view.dtype), SHAPE_TEXT(&out->view),
                      clatch_dtype_name(x->view.dtype), SHAPE_TEXT(&x->view));
    if (out_stream == x_stream)
        return clatch_copy(out_stream, out, x);
    if (layout_is_empty(&x->view) || reach_of(out_stream->device, x->storage) == OUT_OF_REACH)
        return copy_through_host(out_stream, out, x_stream, x);
    return copy_from_loan(out_stream, out, x_stream, x);
}
