#include "base/folder_trim.h"

#include "base/byte_buffer.h"
#include "base/numbers.h"

#include <stdlib.h>

struct file_use {
    char name[256];
    int64_t bytes;
    double time;
};

struct survey {
    bool (*may_go)(const char *name);
    struct byte_buffer uses;
};

static void note_file(void *user_data, const char *name, int64_t bytes, double last_use)
{
    struct survey *survey = user_data;
    struct file_use use = {.bytes = bytes, .time = last_use};
    if (survey->may_go(name) &&
        snprintf(use.name, sizeof use.name, "%s", name) < (int)sizeof use.name)
        bytes_add(&survey->uses, &use, sizeof use);
}

static int compare_newest_first(const void *first, const void *second)
{
    const struct file_use *a = first, *b = second;
    return (a->time < b->time) - (a->time > b->time);
}

/* Processes that do this at once agree on the order, so it needs no lock. */
void private_folder_trim(const struct private_folder *folder, bool (*may_go)(const char *name),
                         int64_t most_bytes)
{
    const int64_t disk_block = 4096;
    struct survey survey = {.may_go = may_go};
    private_folder_list(folder, note_file, &survey);
    struct file_use *uses = (struct file_use *)bytes_finish(&survey.uses);
    if (!uses)
        return;
    const size_t count = survey.uses.size / sizeof *uses;
    qsort(uses, count, sizeof *uses, compare_newest_first);
    int64_t room = most_bytes;
    for (size_t i = 0; i < count; i++)
        if ((room -= round_up(min_i64(uses[i].bytes, most_bytes) + 1, disk_block)) < 0)
            private_file_remove(folder, uses[i].name);
    free(uses);
}
