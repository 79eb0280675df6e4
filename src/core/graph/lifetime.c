#include "core/graph/lifetime.h"

#include "backend/footprint.h"

int find_writer(const struct recording *recording, int consumer, int place)
{
    const struct op *ops = recording->ops;
    const struct storage *storage = ops[consumer].storages[place];
    for (int index = consumer - 1; index >= 0 && consumer - index <= FUSION_WINDOW; index--)
        if (ops[index].storages[CLATCH_OPERAND_OUT] == storage &&
            op_may_overlap(&ops[index], CLATCH_OPERAND_OUT, &ops[consumer], place))
            return index;
    return NO_OP;
}

/* A copy within the type rounds just as the cast would have. */
static bool would_drop_a_cast(const struct op *producer, const struct op *consumer)
{
    return producer->ends_in_cast && (consumer->task.kind != CLATCH_TASK_COPY ||
                                      consumer->task.operands[CLATCH_OPERAND_OUT].dtype !=
                                          producer->task.operands[CLATCH_OPERAND_OUT].dtype);
}

int find_producer(const struct recording *recording, int consumer, int place)
{
    const struct op *ops = recording->ops;
    const int writer = find_writer(recording, consumer, place);
    return writer == NO_OP || would_drop_a_cast(&ops[writer], &ops[consumer]) ? NO_OP : writer;
}

static int count_reads(const struct op *reader, const struct op *producer)
{
    int reads = 0;
    for (int place = 0; place < reader->task.operand_count; place++)
        reads += !operand_has(&reader->task, place, IS_WRITTEN) &&
                 op_may_overlap(reader, place, producer, CLATCH_OPERAND_OUT);
    return reads;
}

static bool overwrites(const struct op *writer, const struct op *producer)
{
    if (writer->storages[CLATCH_OPERAND_OUT] != producer->storages[CLATCH_OPERAND_OUT] ||
        task_has(&writer->task, PICKS_ROWS))
        return false;
    struct footprint written, old;
    footprint_of_operand(&writer->task, CLATCH_OPERAND_OUT, &written);
    footprint_of_operand(&producer->task, CLATCH_OPERAND_OUT, &old);
    return footprint_covers(&written, &old);
}

bool is_private(const struct recording *recording, int producer, int consumer, int reads)
{
    const struct op *ops = recording->ops;
    const struct temporary *temporary = temporary_at(recording, &ops[producer], CLATCH_OPERAND_OUT);
    if (temporary && temporary->writes == 1)
        return temporary->reads == reads;
    const int end = temporary ? temporary->last_use + 1 : recording->op_count;
    for (int index = producer + 1; index < end; index++) {
        if (index - consumer > FUSION_WINDOW ||
            count_reads(&ops[index], &ops[producer]) != (index == consumer ? reads : 0))
            return false;
        if (index >= consumer && overwrites(&ops[index], &ops[producer]))
            return true;
    }
    return temporary;
}

int find_private_producer(const struct recording *recording, int consumer, int place, int reads)
{
    const int producer = recording->ops[consumer].storages[place]
                             ? find_producer(recording, consumer, place)
                             : NO_OP;
    return producer != NO_OP && is_private(recording, producer, consumer, reads) ? producer : NO_OP;
}
