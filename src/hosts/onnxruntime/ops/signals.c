/* Fourier transforms, and the windows and filter banks that go with them. */
#include "../engine.h"
#include "tensors.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* From it on, DFT's axis is an input. */
    AXIS_INPUT_OPSET = 20,
};

enum window {
    HANN,
    HAMMING,
    BLACKMAN,
};

static int64_t optional_integer(struct recorder *recorder, int index, int64_t absent)
{
    return value_at(&recorder->node->inputs, index) ? host_scalar(recorder, index).value.i64
                                                    : absent;
}

static clatch_tensor *transformed(struct recorder *recorder, const clatch_tensor *x, int axis,
                                  int64_t length, bool one_sided)
{
    const clatch_dft_options options = {sizeof options, length, axis,
                                        integer_attribute(recorder->node, "inverse", 0) != 0,
                                        one_sided};
    clatch_tensor *out = new_result(recorder, output_type(recorder, 0), CLATCH_ORDER_ROW_MAJOR);
    return result(recorder, clatch_dft(recorder->stream, out, x, &options), out);
}

static clatch_tensor *record_dft(struct recorder *recorder)
{
    const struct node *node = recorder->node;
    const clatch_tensor *x = input(recorder, 0);
    const int axis =
        node->version < AXIS_INPUT_OPSET
            ? axis_attribute(recorder, 1)
            : resolve_axis(recorder, optional_integer(recorder, 2, -2), clatch_tensor_rank(x));
    const bool one_sided = integer_attribute(node, "onesided", 0);
    const int64_t points = clatch_length_fix(lengths_of(x).lengths[axis]),
                  length = one_sided && integer_attribute(node, "inverse", 0) ? 2 * (points - 1)
                                                                              : points;
    return transformed(recorder, x, axis, optional_integer(recorder, 1, length), one_sided);
}

static clatch_tensor *record_short_transforms(struct recorder *recorder)
{
    const clatch_tensor *x = input(recorder, 0), *window = input(recorder, 2);
    /* Exporters leave out the last axis of a real signal. */
    if (clatch_tensor_rank(x) == 2)
        x = insert_axis(recorder, x, 2);
    const struct shape signal = shape_of(x);
    const int64_t step = optional_integer(recorder, 1, 0),
                  length = optional_integer(recorder, 3,
                                            window ? clatch_tensor_element_count(window)
                                                   : signal.lengths[1]);
    if (signal.rank != 3 || step < 1 || length < 1 || length > signal.lengths[1])
        return refuse(recorder, "it needs a signal of 3 axes, a positive step and frames that fit");
    const clatch_slide slide = {(int32_t)min_i64(step, INT32_MAX), 1, 0, 0};
    const int64_t count = (signal.lengths[1] - length) / step + 1;
    clatch_tensor *frames =
        new_like(recorder, clatch_promote_types(clatch_tensor_dtype(x), CLATCH_F32),
                 (struct shape){4, {signal.lengths[0], count, length, signal.lengths[2]}}, NULL);
    check(recorder, clatch_unfold(recorder->stream, move_axis(recorder, frames, 3, 1),
                                  move_axis(recorder, x, 2, 1), 1, &length, &slide));
    if (window)
        frames =
            binary(recorder, CLATCH_OP_MULTIPLY, frames,
                   widened(recorder, reshape(recorder, window, (struct shape){2, {length, 1}})));
    return transformed(recorder, frames, 2, length,
                       integer_attribute(recorder->node, "onesided", 1));
}

/* Room for the elements of an output that the CPU works out, or NULL. */
static double *new_table(struct recorder *recorder, struct shape shape)
{
    const int64_t count = span(shape, 0, shape.rank);
    if (shape.lengths[0] < 0 || count < 0 || count > INT32_MAX)
        return refuse(recorder, "a size is out of range");
    return allocated(recorder, calloc((size_t)count + 1, sizeof(double)));
}

/* Frees the table. The device may lack f64, so the CPU casts it. */
static clatch_tensor *table_as_output(struct recorder *recorder, struct shape shape, double *table)
{
    const clatch_dtype dtype = recorder->node->outputs.items[0]->dtype;
    clatch_tensor *wide = new_on_host(recorder, CLATCH_F64, shape.rank, shape.lengths);
    if (wide)
        check(recorder, clatch_tensor_write(engine_stream(engine_cpu()), wide, table,
                                            clatch_tensor_byte_count(wide)));
    free(table);
    return literal(recorder, dtype, shape.rank, shape.lengths,
                   host_elements(recorder, wide, dtype));
}

static clatch_tensor *record_window(struct recorder *recorder)
{
    static const double cosines[][3] = {
        [HANN] = {0.5, -0.5}, [HAMMING] = {25.0 / 46, -21.0 / 46}, [BLACKMAN] = {0.42, -0.5, 0.08}};
    const double *weights = cosines[recorder->node->operation->variant];
    const struct shape shape = {1, {host_scalar(recorder, 0).value.i64}};
    const double period =
        (double)shape.lengths[0] - !integer_attribute(recorder->node, "periodic", 1);
    double *table = new_table(recorder, shape);
    for (int64_t at = 0; table && at < shape.lengths[0]; at++) {
        const double angle = 2 * PI * (double)at / period;
        table[at] = weights[0] + weights[1] * cos(angle) + weights[2] * cos(2 * angle);
    }
    return table_as_output(recorder, shape, table);
}

/* Each band is a triangle between bins that are evenly spaced in log(1 + hertz / 700). */
static clatch_tensor *record_mel_weights(struct recorder *recorder)
{
    const double knee = 700;
    const int64_t bands = host_scalar(recorder, 0).value.i64,
                  length = host_scalar(recorder, 1).value.i64,
                  rate = host_scalar(recorder, 2).value.i64;
    const double low = log1p(host_scalar(recorder, 3).value.f64 / knee),
                 high = log1p(host_scalar(recorder, 4).value.f64 / knee);
    const struct shape shape = {2, {length / 2 + 1, bands}};
    if (length < 1 || rate < 1)
        return refuse(recorder, "its length and its rate must be positive");
    double *table = new_table(recorder, shape);
    for (int64_t band = 0; table && band < bands; band++) {
        double bins[3];
        for (int at = 0; at < 3; at++) {
            const double pitch = low + (high - low) * (double)(band + at) / (double)(bands + 2);
            bins[at] = floor(((double)length + 1) * knee * expm1(pitch) / (double)rate);
        }
        if (!(0 <= bins[0] && bins[0] <= bins[2] && bins[2] < (double)shape.lengths[0])) {
            refuse(recorder, "its edges must rise within the spectrum");
            break;
        }
        for (int64_t bin = (int64_t)bins[0]; bin <= (int64_t)bins[2]; bin++) {
            const double place = (double)bin, foot = bins[place < bins[1] ? 0 : 2];
            table[bin * bands + band] =
                place == bins[1] ? 1 : fabs((place - foot) / (bins[1] - foot));
        }
    }
    return table_as_output(recorder, shape, table);
}

const struct operation signal_operations[] = {
    {"BlackmanWindow", 17, INTEGER_TYPES, record_window, BLACKMAN, .host_inputs = INPUT(0)},
    {"DFT", 17, REAL_TYPES, record_dft, .host_inputs = INPUT(1) | INPUT(2), .is_heavy = true,
     .growth = GROWS_FAST},
    {"HammingWindow", 17, INTEGER_TYPES, record_window, HAMMING, .host_inputs = INPUT(0)},
    {"HannWindow", 17, INTEGER_TYPES, record_window, HANN, .host_inputs = INPUT(0)},
    {"MelWeightMatrix", 17, INTEGER_TYPES, record_mel_weights, .host_inputs = ALL_INPUTS},
    {"STFT", 17, REAL_TYPES, record_short_transforms, .host_inputs = INPUT(1) | INPUT(3),
     .is_heavy = true, .growth = GROWS_FAST},
    {0},
};
