#include "core/context/trace.h"

#include "base/error.h"
#include "base/os/files.h"
#include "base/os/process.h"
#include "base/os/threads.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ENDING "\n]\n"

enum {
    /* Later queues take over the tracks of the oldest. */
    MOST_TRACKS = 256,
    LONGEST_EVENT = 2048,
};

struct trace {
    struct trace *next;
    FILE *file;
    struct file_facts identity;
    int process;
    size_t track_count;
    struct {
        const clatch_queue *queue;
        char device[32];
    } tracks[MOST_TRACKS];
};

static struct mutex lock;
static struct trace *traces;

/* The next event overwrites the ending. */
static bool end_event(FILE *file)
{
    return fputs(ENDING, file) >= 0 && fseek(file, -(long)strlen(ENDING), SEEK_CUR) == 0;
}

static bool has_room(const struct trace *trace)
{
    return file_size_is_allowed((uint64_t)ftell(trace->file) + LONGEST_EVENT);
}

static clatch_status begin(const char *path, struct trace **begun)
{
    struct trace *trace = calloc(1, sizeof *trace);
    REQUIRE_MEMORY(trace);
    trace->process = process_id();
    trace->file = file_create(path);
    if (trace->file && has_room(trace) && file_examine(path, &trace->identity) &&
        fprintf(
            trace->file,
            "[\n{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\",\"args\":{\"name\":\"Clatch\"}}",
            trace->process) > 0 &&
        end_event(trace->file)) {
        trace->next = traces;
        *begun = traces = trace;
        return CLATCH_OK;
    }
    error_set("the trace cannot be written to \"%s\": %s", path, strerror(errno));
    if (trace->file)
        fclose(trace->file);
    free(trace);
    return CLATCH_ERROR_IO;
}

clatch_status trace_open(const char *path, struct trace **trace)
{
    LOCK_SCOPE(&lock);
    struct file_facts identity;
    for (*trace = file_examine(path, &identity) ? traces : NULL; *trace; *trace = (*trace)->next)
        if ((*trace)->identity.volume == identity.volume &&
            (*trace)->identity.number == identity.number)
            break;
    return *trace ? CLATCH_OK : begin(path, trace);
}

static size_t track_of(struct trace *trace, const char *device, const clatch_queue *queue)
{
    for (size_t i = 0; i < trace->track_count && i < MOST_TRACKS; i++)
        if (trace->tracks[i].queue == queue && !strcmp(trace->tracks[i].device, device))
            return i + 1;
    const size_t i = trace->track_count++ % MOST_TRACKS;
    trace->tracks[i].queue = queue;
    snprintf(trace->tracks[i].device, sizeof trace->tracks[i].device, "%s", device);
    fprintf(trace->file,
            ",\n{\"ph\":\"M\",\"pid\":%d,\"tid\":%zu,\"name\":\"thread_name\",\"args\":{\"name\":"
            "\"%s stream\"}}",
            trace->process, i + 1, device);
    return i + 1;
}

/* A kernel from SPIR-V may have any bytes in its name. */
static void write_name(FILE *file, const char *name)
{
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        if (*at < ' ' || *at > '~' || *at == '"' || *at == '\\')
            fprintf(file, "\\u%04x", *at);
        else
            fputc(*at, file);
}

/* Without %f, whose decimal point is the host's locale's. */
static void write_microseconds(FILE *file, const char *key, int64_t nanoseconds)
{
    fprintf(file, ",\"%s\":%" PRId64 ".%03" PRId64, key, nanoseconds / 1000, nanoseconds % 1000);
}

void trace_span(void *user_data, const char *device, const clatch_queue *queue, const char *name,
                int64_t start, int64_t end)
{
    struct trace *trace = user_data;
    /* A forked child shares the file's position, and would write over its parent. */
    if (trace->process != process_id())
        return;
    LOCK_SCOPE(&lock);
    if (has_room(trace)) {
        const size_t track = track_of(trace, device, queue);
        fprintf(trace->file, ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%zu", trace->process, track);
        write_microseconds(trace->file, "ts", start);
        write_microseconds(trace->file, "dur", end - start);
        fputs(",\"name\":\"", trace->file);
        write_name(trace->file, name);
        fputs("\"}", trace->file);
        end_event(trace->file);
    }
}
