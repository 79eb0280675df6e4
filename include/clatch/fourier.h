/* Fourier transforms. The rules at the top of <clatch/ops.h> hold. */
#ifndef CLATCH_FOURIER_H
#define CLATCH_FOURIER_H

#include <clatch/tensor.h>

/* Which transform clatch_dft takes. */
typedef struct clatch_dft_options {
    size_t size;
    /* The number of points, from 1 to 2^26. The input is cut, or extended with zeros, to fit. */
    int64_t length;
    /* Any but the last. */
    int32_t axis;
    /* Nonzero turns the other way, and divides by the length. */
    int32_t inverse;
    /* Nonzero: the spectrum has only the first length / 2 + 1 frequencies, and an inverse gives the
     * real signal that has them. */
    int32_t one_sided;
} clatch_dft_options;

#define CLATCH_DFT_OPTIONS_INIT                 \
    {                                           \
        sizeof(clatch_dft_options), 0, -2, 0, 0 \
    }

/* out[k] = sum(x[n] * exp(-2 pi i k n / length)) along an axis of floats or f64. The last axis has
 * the real and the imaginary part, or only the real one: in any `x`, and in the `out` of a
 * one-sided inverse. Time and memory grow like length * log(length). */
CLATCH_API clatch_status clatch_dft(clatch_stream *stream, clatch_tensor *out,
                                    const clatch_tensor *x, const clatch_dft_options *options);

#endif
