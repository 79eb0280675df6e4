/* A step of Adam. */
#include "core/ops/call.h"

#include <clatch/training.h>

#include <math.h>

static clatch_status read_params(const clatch_adam_options *options, clatch_adam_params *params)
{
    *params = (clatch_adam_params){.rate = (float)options->rate,
                                   .epsilon = (float)options->epsilon,
                                   .sign = options->maximises ? -1 : 1};
    *(options->decouples ? &params->decoupled_decay : &params->added_decay) =
        (float)options->weight_decay;
    for (int i = 0; i < 2; i++) {
        const double beta = options->betas[i];
        if (!(beta >= 0 && beta < 1))
            return REFUSE("betas[%d] is %g, but must be from 0 to below 1", i, beta);
        params->betas[i] = (float)beta;
        params->shares[i] = (float)(1 - beta);
        params->log_betas[i] = beta > 0 ? (float)log(beta) : -INFINITY;
    }
    return CLATCH_OK;
}

static clatch_status check_scalar(const clatch_tensor *tensor, const char *name)
{
    if (tensor && tensor->view.rank != 0)
        return REFUSE("%s has shape %s, but must have no axes", name, SHAPE_TEXT(&tensor->view));
    return CLATCH_OK;
}

clatch_status clatch_adam(clatch_stream *stream, clatch_tensor *weights, clatch_tensor *means,
                          clatch_tensor *squares, const clatch_tensor *gradient,
                          const clatch_tensor *step, const clatch_adam_options *options)
{
    API_CALL;
    clatch_adam_options chosen = CLATCH_ADAM_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_ADAM,
                   TENSORS(weights, gradient, means, squares, chosen.peaks, step,
                           chosen.rate_factor, weights, means, squares, chosen.peaks),
                   NULL));
    TRY(check_scalar(step, "step"));
    TRY(check_scalar(chosen.rate_factor, "rate_factor"));
    TRY(read_params(&chosen, &call.op.task.params.adam));
    TRY(call_fit(&call));
    return call_submit(&call);
}
