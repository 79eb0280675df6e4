/* Tells the user which nodes stay with the host, and why. */
#include "base/byte_buffer.h"
#include "partition.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* The summary has room for so many pairs of a type and a reason. */
    MOST_KINDS = 32
};

struct kind {
    const struct node *first;
    const char *objection;
    size_t count;
};

struct summary {
    struct kind kinds[MOST_KINDS];
    size_t kind_count, node_count;
};

static void add_node(struct summary *summary, const struct node *node, const char *objection)
{
    struct kind *kind = summary->kinds, *const end = kind + summary->kind_count;
    while (kind < end &&
           (kind->objection != objection || strcmp(kind->first->type, node->type) != 0))
        kind++;
    summary->node_count++;
    if (kind < end)
        kind->count++;
    else if (summary->kind_count < MOST_KINDS)
        summary->kinds[summary->kind_count++] = (struct kind){node, objection, 1};
}

/* Each reason stands once, after its types. */
static void print_kinds(struct byte_buffer *line, struct summary *summary)
{
    size_t printed = 0;
    for (size_t first = 0; first < summary->kind_count; first++) {
        const char *objection = summary->kinds[first].objection;
        for (size_t index = first; objection && index < summary->kind_count; index++) {
            struct kind *kind = &summary->kinds[index];
            if (kind->objection != objection)
                continue;
            bytes_print(line, "%s %zu %s (\"%s\"%s)", index == first ? "." : ",", kind->count,
                        kind->first->type, kind->first->name, kind->count > 1 ? " first" : "");
            printed += kind->count;
            kind->objection = NULL;
        }
        if (objection)
            bytes_print(line, ": %s", objection);
    }
    if (printed < summary->node_count)
        bytes_print(line, ". The info level has the other %zu", summary->node_count - printed);
}

void log_objections(const OrtLogger *logger, const struct model *model,
                    const struct verdict *verdicts)
{
    struct summary summary = {0};
    for (size_t index = 0; index < model->node_count; index++) {
        const struct node *node = &model->nodes[index];
        if (verdicts[index].is_claimed)
            continue;
        host_log(logger, ORT_LOGGING_LEVEL_INFO, "Clatch leaves the %s \"%s\": %s", node->type,
                 node->name, verdicts[index].objection);
        add_node(&summary, node, verdicts[index].objection);
    }
    if (!summary.node_count)
        return;
    struct byte_buffer line = {0};
    bytes_print(&line, "Clatch leaves %zu of %zu nodes to ONNX Runtime", summary.node_count,
                model->node_count);
    print_kinds(&line, &summary);
    char *text = bytes_finish(&line);
    if (text)
        host_log_text(logger, ORT_LOGGING_LEVEL_WARNING, text);
    free(text);
}
