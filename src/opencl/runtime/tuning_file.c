#include "opencl/runtime/tuning_file.h"

#include "base/byte_buffer.h"
#include "base/error.h"
#include "base/os/private_files.h"
#include "base/typed_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOLDER_NAME "tuning"
#define FORMAT_NAME "clatch-tuning"
#define BLANKS " \t\r"

enum {
    FORMAT_VERSION = 1,
    MAX_FILE_BYTES = 1 << 20,
    MAX_LINE_BYTES = 512,
    NAME_BYTES = 32,
};

/* A file in memory, and a place in it. */
struct document {
    struct private_folder folder;
    char name[NAME_BYTES];
    char *text;
    size_t size;
    size_t position;
    int line_number;
    bool has_header;
};

struct line {
    /* As in the file, without the newline. */
    const char *start;
    size_t length;
    /* Without its comment and the blanks round it. */
    char content[MAX_LINE_BYTES];
};

static bool is_blank(char character)
{
    return character && strchr(BLANKS, character);
}

static bool is_printable(char character)
{
    return character >= ' ' && character <= '~';
}

/* Content that is too long or has a NUL becomes "?", which no rule accepts. */
static void copy_trimmed(const char *start, size_t length, char *content, size_t room)
{
    for (; length > 0 && is_blank(*start); length--)
        start++;
    while (length > 0 && is_blank(start[length - 1]))
        length--;
    if (length >= room || memchr(start, '\0', length))
        snprintf(content, room, "?");
    else
        snprintf(content, room, "%.*s", (int)length, start);
}

static bool next_line(struct document *document, struct line *line)
{
    if (!document->text || document->position >= document->size)
        return false;
    line->start = document->text + document->position;
    const size_t rest = document->size - document->position;
    const char *newline = memchr(line->start, '\n', rest);
    line->length = newline ? (size_t)(newline - line->start) : rest;
    const char *comment = memchr(line->start, '#', line->length);
    copy_trimmed(line->start, comment ? (size_t)(comment - line->start) : line->length,
                 line->content, sizeof line->content);
    document->position += line->length + 1;
    document->line_number++;
    return true;
}

static bool is_problem_name(const char name[TUNING_PROBLEM_BYTES])
{
    const char *end = memchr(name, '\0', TUNING_PROBLEM_BYTES);
    const size_t length = end ? (size_t)(end - name) : TUNING_PROBLEM_BYTES;
    for (size_t i = 0; i < length; i++)
        if (!is_printable(name[i]) || name[i] == '#')
            return false;
    return length > 0 && length < TUNING_PROBLEM_BYTES && name[0] != ' ' && name[length - 1] != ' ';
}

/* Returns the number of integers, or 0 if the text is anything but a short list of them. */
static int parse_values(const char *text, int32_t values[TUNING_MAX_VALUES])
{
    int count = 0;
    for (char *end; *text; text = end) {
        const long long value = strtoll(text, &end, 10);
        if (end == text || (*end && !is_blank(*end)) || value < INT32_MIN || value > INT32_MAX ||
            count == TUNING_MAX_VALUES)
            return 0;
        values[count++] = (int32_t)value;
    }
    return count;
}

/* The problem is set whenever it is well formed, even if the values are not. */
static bool parse_entry(const char *content, struct tuning_entry *entry)
{
    char problem[MAX_LINE_BYTES] = "";
    const char *equals = strrchr(content, '=');
    *entry = (struct tuning_entry){0};
    if (!equals)
        return false;
    copy_trimmed(content, (size_t)(equals - content), problem, sizeof problem);
    if (!is_problem_name(problem))
        return false;
    memcpy(entry->problem, problem, strlen(problem));
    entry->value_count = parse_values(equals + 1, entry->values);
    return entry->value_count > 0;
}

/* Leaves the document just after the header, or at its end if it holds only comments. */
static clatch_status read_header(struct document *document)
{
    struct line line = {0};
    int32_t version[TUNING_MAX_VALUES] = {0};
    if (document->text)
        document->position = byte_order_mark_length(document->text);
    while (!document->has_header && next_line(document, &line))
        document->has_header = line.content[0] != '\0';
    if (!document->has_header)
        return CLATCH_OK;
    const bool is_named = strncmp(line.content, FORMAT_NAME, strlen(FORMAT_NAME)) == 0;
    const int count = is_named ? parse_values(line.content + strlen(FORMAT_NAME), version) : 0;
    if (version[0] > FORMAT_VERSION)
        return FAIL(CLATCH_ERROR_UNSUPPORTED,
                    "%s/%s has version %d of the tuning format, and this release reads up to "
                    "version %d: update Clatch, or use another cache folder",
                    document->folder.path, document->name, version[0], FORMAT_VERSION);
    if (count != 1 || version[0] < 1)
        return FAIL(CLATCH_ERROR_IO,
                    "%s/%s: line %d should be \"" FORMAT_NAME " %d\": mend the file or delete it",
                    document->folder.path, document->name, document->line_number, FORMAT_VERSION);
    return CLATCH_OK;
}

/* The name is the identity's 64-bit FNV-1a hash, which is part of the format. */
static clatch_status read_document(struct document *document, const char *identity)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (const char *character = identity; *character; character++)
        hash = (hash ^ (unsigned char)*character) * UINT64_C(0x100000001b3);
    snprintf(document->name, NAME_BYTES, "%016" PRIx64 ".txt", hash);
    TRY(private_file_read(&document->folder, document->name, MAX_FILE_BYTES, &document->text,
                          &document->size));
    return read_header(document);
}

/* Of two lines for one problem, the later counts. */
static clatch_status add_entry(const struct document *document, const struct tuning_entry *entry,
                               struct tuning_entry **entries, size_t *count)
{
    size_t index = 0;
    while (index < *count && strcmp((*entries)[index].problem, entry->problem) != 0)
        index++;
    if (index == TUNING_MAX_ENTRIES)
        return FAIL(CLATCH_ERROR_IO, "%s/%s has more than %d problems", document->folder.path,
                    document->name, TUNING_MAX_ENTRIES);
    if (index == *count) {
        struct tuning_entry *grown = realloc(*entries, (*count + 1) * sizeof *grown);
        REQUIRE_MEMORY(grown);
        *entries = grown;
        ++*count;
    }
    (*entries)[index] = *entry;
    return CLATCH_OK;
}

static clatch_status read_entries(struct document *document, struct tuning_entry **entries,
                                  size_t *count)
{
    int damaged_count = 0;
    int first_damaged = 0;
    struct tuning_entry entry;
    for (struct line line = {0}; next_line(document, &line);) {
        if (parse_entry(line.content, &entry))
            TRY(add_entry(document, &entry, entries, count));
        else if (line.content[0] && damaged_count++ == 0)
            first_damaged = document->line_number;
    }
    if (damaged_count == 0)
        return CLATCH_OK;
    return FAIL(CLATCH_ERROR_IO,
                "%s/%s: line %d is damaged (%d in all); a line is a problem, \"=\" and 1 to %d "
                "integers",
                document->folder.path, document->name, first_damaged, damaged_count,
                TUNING_MAX_VALUES);
}

clatch_status tuning_file_read(const char *cache_dir, const char *identity,
                               struct tuning_entry **entries, size_t *count)
{
    struct document document = {0};
    *entries = NULL;
    *count = 0;
    TRY(private_folder_open(cache_dir, FOLDER_NAME, false, &document.folder));
    clatch_status status = read_document(&document, identity);
    if (status == CLATCH_OK)
        status = read_entries(&document, entries, count);
    free(document.text);
    private_folder_close(&document.folder);
    return status;
}

static void write_header(struct byte_buffer *out, const char *identity)
{
    bytes_print(out, "# Written by `clatch tune` for ");
    for (const char *character = identity; *character; character++)
        bytes_add_one(out, is_printable(*character) ? *character : ' ');
    bytes_print(out, "\n" FORMAT_NAME " %d\n", FORMAT_VERSION);
}

/* Returns the number of entries written. */
static size_t write_merged(struct byte_buffer *out, struct document *document, const char *identity,
                           const struct tuning_entry *entry)
{
    size_t kept = 0;
    struct tuning_entry old;
    document->position = 0;
    for (struct line line = {0}; next_line(document, &line);) {
        const bool is_entry = parse_entry(line.content, &old);
        if (strcmp(old.problem, entry->problem) == 0)
            continue;
        bytes_add(out, line.start, line.length);
        bytes_add_one(out, '\n');
        kept += is_entry;
    }
    if (!document->has_header)
        write_header(out, identity);
    bytes_print(out, "%s =", entry->problem);
    for (int i = 0; i < entry->value_count; i++)
        bytes_print(out, " %" PRId32, entry->values[i]);
    bytes_add_one(out, '\n');
    return kept + 1;
}

static clatch_status merge(struct document *document, const char *identity,
                           const struct tuning_entry *entry)
{
    TRY(read_document(document, identity));
    struct byte_buffer out = {0};
    const size_t total = write_merged(&out, document, identity, entry);
    char *text = bytes_finish(&out);
    REQUIRE_MEMORY(text);
    clatch_status status;
    if (total > TUNING_MAX_ENTRIES || out.size > MAX_FILE_BYTES)
        status = FAIL(CLATCH_ERROR_IO, "%s/%s would hold more than %d problems or %d bytes",
                      document->folder.path, document->name, TUNING_MAX_ENTRIES, MAX_FILE_BYTES);
    else
        status = private_file_replace(&document->folder, document->name,
                                      &(struct file_piece){text, out.size}, 1, true);
    free(text);
    return status;
}

clatch_status tuning_file_update(const char *cache_dir, const char *identity,
                                 const struct tuning_entry *entry)
{
    if (!is_problem_name(entry->problem) || entry->value_count < 1 ||
        entry->value_count > TUNING_MAX_VALUES)
        return FAIL(CLATCH_ERROR_INVALID_ARGUMENT,
                    "the tuning entry \"%.*s\" with %d values cannot be stored",
                    TUNING_PROBLEM_BYTES, entry->problem, entry->value_count);
    struct document document = {0};
    TRY(private_folder_open(cache_dir, FOLDER_NAME, true, &document.folder));
    clatch_status status = private_folder_lock(&document.folder);
    if (status == CLATCH_OK)
        status = merge(&document, identity, entry);
    free(document.text);
    private_folder_close(&document.folder);
    return status;
}
