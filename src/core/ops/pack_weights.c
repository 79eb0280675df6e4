/* Weights that others have quantised, written field by field into blocks. */
#include "backend/formats.h"
#include "base/dtype.h"
#include "core/ops/composite.h"

/* `count` elements of each block from a byte on, as [..., blocks, count], or without that axis. */
static clatch_status view_field(struct composite *composite, const clatch_tensor *blocks,
                                clatch_dtype dtype, int64_t offset, int64_t count,
                                clatch_tensor **field)
{
    clatch_operand layout = blocks->view;
    const int64_t element_bytes = dtype_bytes(dtype, 1);
    layout.shape[layout.rank - 1] /= (int64_t)clatch_dtype_block_length(layout.dtype);
    layout_append_axis(&layout, (int64_t)clatch_dtype_block_bytes(layout.dtype) / element_bytes, 1);
    layout_make_contiguous(&layout);
    layout.shape[layout.rank - 1] = count;
    TRY(clatch_tensor_view(blocks, dtype, layout.rank - (count == 1), layout.shape, layout.strides,
                           offset, field));
    return composite_keep(composite, *field);
}

/* `count` codes of each block from `start` on. */
static clatch_status view_codes(struct composite *composite, const clatch_tensor *codes,
                                int64_t block_length, int64_t start, int64_t count,
                                clatch_tensor **view)
{
    clatch_operand layout = codes->view;
    const int64_t step = inner_stride(&layout, 0);
    layout.shape[layout.rank - 1] /= block_length;
    layout.strides[layout.rank - 1] *= block_length;
    layout_append_axis(&layout, count, step);
    layout.byte_offset += start * step;
    return composite_view(composite, codes, &layout, view);
}

static clatch_status with_number(clatch_stream *stream, clatch_op op, clatch_tensor *out,
                                 const clatch_tensor *x, int64_t number)
{
    const clatch_input inputs[] = {clatch_input_tensor(x), clatch_input_integer(number)};
    return clatch_elementwise(stream, op, out, COUNT_OF(inputs), inputs);
}

static clatch_status write_codes(struct composite *composite, clatch_tensor *out,
                                 const clatch_tensor *codes, const struct weight_format *format)
{
    const int64_t bytes = format->low.width;
    clatch_tensor *field, *low, *high;
    TRY(view_field(composite, out, CLATCH_U8, format->low.offset, bytes, &field));
    TRY(view_codes(composite, codes, format->block_length, 0, bytes, &low));
    if (bytes == format->block_length)
        return with_number(composite->stream, CLATCH_OP_BITWISE_XOR, field, low,
                           format->codebook.is_signed ? format->codebook.zero_code : 0);
    TRY(view_codes(composite, codes, format->block_length, bytes, bytes, &high));
    TRY(with_number(composite->stream, CLATCH_OP_BITWISE_LEFT_SHIFT, field, high,
                    format->low.bits));
    return clatch_binary(composite->stream, CLATCH_OP_BITWISE_OR, field, field, low);
}

static clatch_status write_scaling(struct composite *composite, clatch_tensor *out,
                                   const clatch_tensor *scales, const clatch_tensor *zero_points,
                                   const struct weight_format *format)
{
    clatch_tensor *scale, *minimum, *wide;
    TRY(view_field(composite, out, format->has_minimums ? CLATCH_F32 : CLATCH_F16, 0, 1, &scale));
    if (!format->has_minimums)
        return clatch_copy(composite->stream, scale, scales);
    TRY(composite_temporary(composite, &scale->view, &wide));
    TRY(clatch_copy(composite->stream, wide, scales));
    TRY(clatch_copy(composite->stream, scale, wide));
    TRY(view_field(composite, out, CLATCH_F32, sizeof(float), 1, &minimum));
    return zero_points
               ? clatch_binary(composite->stream, CLATCH_OP_MULTIPLY, minimum, wide, zero_points)
               : with_number(composite->stream, CLATCH_OP_MULTIPLY, minimum, wide,
                             1 << (format->low.bits - 1));
}

static clatch_status check_blocks(const clatch_tensor *out, const clatch_tensor *codes,
                                  const clatch_tensor *zero_points)
{
    const clatch_dtype dtype = out->view.dtype;
    const bool is_wide = dtype == CLATCH_Q4_W || dtype == CLATCH_Q8_W;
    if (!is_wide && dtype != CLATCH_Q4_0 && dtype != CLATCH_Q8_0)
        return REFUSE("out is %s, but must be q4_0, q8_0, q4_w or q8_w", clatch_dtype_name(dtype));
    if (zero_points && !is_wide)
        return REFUSE("%s has no room for zero_points", clatch_dtype_name(dtype));
    if (codes->view.dtype != CLATCH_U8 || !layout_same_shape(&codes->view, &out->view))
        return REFUSE("codes is %s%s, but must be u8%s", clatch_dtype_name(codes->view.dtype),
                      SHAPE_TEXT(&codes->view), SHAPE_TEXT(&out->view));
    if (out->view.rank == CLATCH_MAX_RANK || !layout_is_contiguous(&out->view))
        return REFUSE("out must be contiguous, and have fewer than %d axes", CLATCH_MAX_RANK);
    return CLATCH_OK;
}

clatch_status clatch_pack_weights(clatch_stream *stream, clatch_tensor *out,
                                  const clatch_tensor *codes, const clatch_tensor *scales,
                                  const clatch_tensor *zero_points)
{
    API_CALL;
    TRY(check_stream(stream));
    TRY(check_tensor(stream, out, "out", ANY_TYPE));
    TRY(check_tensor(stream, codes, "codes", ANY_TYPE));
    TRY(check_tensor(stream, scales, "scales", FLOAT_TYPE));
    if (zero_points)
        TRY(check_tensor(stream, zero_points, "zero_points", FLOAT_TYPE));
    TRY(check_blocks(out, codes, zero_points));
    if (layout_is_empty(&out->view))
        return CLATCH_OK;
    const struct weight_format *format = weight_format_of(out->view.dtype);
    COMPOSITE(composite, stream);
    TRY(write_scaling(&composite, out, scales, zero_points, format));
    return write_codes(&composite, out, codes, format);
}
