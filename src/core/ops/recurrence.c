/* A state that each token updates and reads. */
#include "core/ops/call.h"

#include <inttypes.h>

/* The shape rules of the gates and of the terms. */
static const struct {
    const char *gates, *terms;
} rule_axes[] = {
    [CLATCH_RECURRENCE_GATED] = {"tk", NULL},     [CLATCH_RECURRENCE_BONUS] = {"tk", "tk"},
    [CLATCH_RECURRENCE_LOW_RANK] = {"tk", "Jtk"}, [CLATCH_RECURRENCE_DELTA] = {"tk", "t"},
    [CLATCH_RECURRENCE_SELECTIVE] = {"tv", "vk"},
};

static clatch_status check_rule(const clatch_recurrence_options *options)
{
    if ((unsigned)options->rule >= COUNT_OF(rule_axes))
        return REFUSE("%d is not a clatch_recurrence_rule", options->rule);
    if (!options->terms != !rule_axes[options->rule].terms)
        return REFUSE("%s", options->terms ? "there are terms, but the rule takes none"
                                           : "terms is NULL, but the rule needs them");
    return CLATCH_OK;
}

static clatch_status check_sizes(const struct call *call, clatch_recurrence_rule rule)
{
    const clatch_operand *operands = call->op.task.operands, *q = &operands[CLATCH_OPERAND_IN];
    if (inner_length(q, 1) == 0)
        return REFUSE("there are no tokens, but T must be at least 1");
    if (inner_length(q, 0) > CLATCH_MAX_STATE_SIZE)
        return FAIL(CLATCH_ERROR_UNSUPPORTED,
                    "keys have size %" PRId64 ", but that can be at most %d", inner_length(q, 0),
                    CLATCH_MAX_STATE_SIZE);
    if (inner_length(q, 0) == 0)
        return REFUSE("keys have size 0, but K must be at least 1");
    if (rule == CLATCH_RECURRENCE_LOW_RANK &&
        inner_length(&operands[CLATCH_RECURRENCE_TERMS], 2) != 2)
        return REFUSE("terms has shape %s, but must be [..., 2, T, K]",
                      SHAPE_TEXT(&call->tensors[CLATCH_RECURRENCE_TERMS]->view));
    return CLATCH_OK;
}

clatch_status clatch_recurrence(clatch_stream *stream, clatch_tensor *out,
                                clatch_tensor *next_state, const clatch_tensor *state,
                                const clatch_tensor *q, const clatch_tensor *k,
                                const clatch_tensor *v, const clatch_tensor *gates,
                                const clatch_recurrence_options *options)
{
    API_CALL;
    clatch_recurrence_options chosen = CLATCH_RECURRENCE_OPTIONS_INIT;
    TRY(options_read(&chosen, sizeof chosen, options));
    TRY(check_rule(&chosen));
    struct call call;
    TRY(call_begin(&call, stream, CLATCH_TASK_RECURRENCE,
                   TENSORS(out, q, k, v, gates, state, chosen.terms, next_state), NULL));
    call.axes[CLATCH_RECURRENCE_GATES] = rule_axes[chosen.rule].gates;
    call.axes[CLATCH_RECURRENCE_TERMS] = rule_axes[chosen.rule].terms;
    TRY(call_fit(&call));
    TRY(check_sizes(&call, chosen.rule));
    call.op.task.params.recurrence = (clatch_recurrence_params){chosen.rule, (float)chosen.scale};
    return call_submit(&call);
}
