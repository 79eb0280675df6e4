#include "opencl/runtime/ptx_chain.h"

#include "base/byte_buffer.h"
#include "base/error.h"
#include "base/numbers.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct span {
    const char *start, *end;
};

/* A link's PTX in pieces. The variables are those of its module. */
struct pieces {
    struct span header, variables, body;
    /* Places among the chain's parameters. */
    int layout, first_buffer;
};

static bool begins_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *next_line(const char *text)
{
    text += strcspn(text, "\n");
    return text + (*text == '\n');
}

/* The driver's notes on a kernel follow its body, in braces of their own. */
static const char *closing_brace(const char *open)
{
    int depth = 0;
    for (const char *at = open; at && *at; at++)
        if ((depth += (*at == '{') - (*at == '}')) == 0)
            return at;
    return NULL;
}

static clatch_status take_apart(const struct ptx_link *link, struct pieces *pieces)
{
    const char *sizes = strstr(link->ptx, ".address_size");
    const char *entry = sizes ? strstr(sizes, ".entry") : NULL;
    const char *body = entry ? strchr(entry, '{') : NULL, *end = closing_brace(body);
    if (!end || strstr(body, ".entry") || strstr(link->ptx, ".func"))
        return FAIL(CLATCH_ERROR_BUILD, "the binary of %s is not the PTX of one kernel alone",
                    link->name);
    while (entry > sizes && entry[-1] != '\n')
        entry--;
    pieces->header = (struct span){link->ptx, next_line(sizes)};
    pieces->variables = (struct span){next_line(sizes), entry};
    pieces->body = (struct span){body, end + 1};
    return CLATCH_OK;
}

static int place_in_chain(const struct ptx_link *link, const struct pieces *pieces, int place)
{
    return place < 2 ? pieces->layout + place
                     : pieces->first_buffer + (int)(link->buffer_places >> 4 * (place - 2) & 15);
}

static bool is_in_name(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_' || letter == '$';
}

/* The length of the name that starts at `text`, if one of the module's variables has it. */
static size_t variable_at(const char *text, struct span variables)
{
    size_t length = 0;
    while (is_in_name(text[length]))
        length++;
    for (const char *line = variables.start; line < variables.end; line = next_line(line)) {
        const char *end = line + strcspn(line, "[=;\n");
        while (end > line && end[-1] == ' ')
            end--;
        if (line[strspn(line, " \t")] == '.' && length && (size_t)(end - line) > length &&
            !is_in_name(*(end - length - 1)) && memcmp(end - length, text, length) == 0)
            return length;
    }
    return 0;
}

/* Registers and labels are local to a body's braces. Parameters and variables get new names. */
static void put_text(struct byte_buffer *to, struct span text, const struct ptx_link *link,
                     const struct pieces *pieces, int number)
{
    const size_t name_length = strlen(link->name);
    for (const char *at = text.start; at < text.end;) {
        const bool starts_word = !is_in_name(at[-1]) && at[-1] != '.' && at[-1] != '%';
        const size_t variable = starts_word ? variable_at(at, pieces->variables) : 0;
        if (starts_word && begins_with(at, link->name) &&
            begins_with(at + name_length, "_param_")) {
            char *end;
            const long place = strtol(at + name_length + strlen("_param_"), &end, 10);
            bytes_print(to, CHAIN_KERNEL "_param_%d", place_in_chain(link, pieces, (int)place));
            at = end;
        } else if (variable) {
            bytes_print(to, "link%d_%.*s", number, (int)variable, at);
            at += variable;
        } else if (starts_word && begins_with(at, "ret;")) {
            bytes_print(to, "bra link%d_end;", number);
            at += strlen("ret;");
        } else if (begins_with(at, "%ctaid.x")) {
            bytes_print(to, "%%link_group");
            at += strlen("%ctaid.x");
        } else if (begins_with(at, ".nc.")) {
            /* What was constant for one kernel may be an earlier link's output. */
            at += strlen(".nc");
        } else {
            bytes_add_one(to, *at++);
        }
    }
}

#define FIELD(number, name) \
    ((size_t)(number) * sizeof((chain_params *)0)->links[0] + offsetof(chain_params, links[0].name))

static void put_dispatch(struct byte_buffer *to, int count, int counter_place)
{
    bytes_print(to,
                ".reg .pred %%link_test;\n"
                ".reg .b32 %%link_group, %%link_thread, %%link_word, %%link_goal, %%link_tries;\n"
                ".reg .b64 %%link_counter;\n"
                "mov.u32 %%link_group, %%ctaid.x;\n"
                "mov.u32 %%link_thread, %%tid.x;\n"
                "ld.param.u64 %%link_counter, [" CHAIN_KERNEL "_param_%d];\n",
                counter_place);
    for (int number = count - 1; number > 0; number--)
        bytes_print(to,
                    "ld.param.u32 %%link_word, [" CHAIN_KERNEL "_param_0+%zu];\n"
                    "setp.ge.u32 %%link_test, %%link_group, %%link_word;\n"
                    "@%%link_test bra.uni link%d_start;\n",
                    FIELD(number, first_group), number);
}

/* Spare warps leave, which the barriers of the body allow for. The first warp watches the counter.
 */
static void put_start(struct byte_buffer *to, int number, int group)
{
    bytes_print(to,
                "link%d_start:\n"
                "setp.ge.u32 %%link_test, %%link_thread, %d;\n"
                "@%%link_test ret;\n"
                "ld.param.u32 %%link_word, [" CHAIN_KERNEL "_param_0+%zu];\n"
                "sub.u32 %%link_group, %%link_group, %%link_word;\n"
                "{\n"
                "ld.param.u32 %%link_word, [" CHAIN_KERNEL "_param_0+%zu];\n"
                "setp.eq.u32 %%link_test, %%link_word, 0;\n"
                "@%%link_test bra.uni ready;\n"
                "setp.ge.u32 %%link_test, %%link_thread, %d;\n"
                "@%%link_test bra.uni seen;\n"
                "mov.u32 %%link_tries, 0;\n"
                "ld.param.u32 %%link_goal, [" CHAIN_KERNEL "_param_0+%zu];\n"
                "look: ld.acquire.gpu.global.u32 %%link_word, [%%link_counter];\n"
                "sub.s32 %%link_word, %%link_word, %%link_goal;\n"
                "setp.ge.s32 %%link_test, %%link_word, 0;\n"
                "@%%link_test bra seen;\n"
                "add.u32 %%link_tries, %%link_tries, 1;\n"
                "setp.lt.u32 %%link_test, %%link_tries, 0x4000000;\n"
                "@%%link_test bra look;\n"
                "trap;\n"
                "seen: barrier.sync 1, %d;\n"
                "ready:\n"
                "}\n",
                number, group, FIELD(number, first_group), FIELD(number, waits), CHAIN_WARP,
                FIELD(number, goal), group);
}

static void put_end(struct byte_buffer *to, int number, int group)
{
    bytes_print(to,
                "\nlink%d_end:\n"
                "ld.param.u32 %%link_word, [" CHAIN_KERNEL "_param_0+%zu];\n"
                "setp.eq.u32 %%link_test, %%link_word, 0;\n"
                "@%%link_test ret;\n"
                "barrier.sync 1, %d;\n"
                "setp.eq.u32 %%link_test, %%link_thread, 0;\n"
                "@%%link_test red.release.gpu.global.add.u32 [%%link_counter], 1;\n"
                "ret;\n",
                number, FIELD(number, is_awaited), group);
}

static void put_chain(struct byte_buffer *to, const struct ptx_link *links,
                      const struct pieces *pieces, int count, int buffer_count)
{
    int group = CHAIN_WARP;
    bytes_add(to, pieces->header.start, (size_t)(pieces->header.end - pieces->header.start));
    for (int i = 0; i < count; i++) {
        put_text(to, pieces[i].variables, &links[i], &pieces[i], i);
        group = (int)max_i64(group, links[i].group);
    }
    bytes_print(to, ".entry " CHAIN_KERNEL "(\n.param .align 4 .b8 " CHAIN_KERNEL "_param_0[%zu]",
                sizeof(chain_params));
    for (int i = 0; i < 2 * count; i++)
        bytes_print(to, ",\n.param .align 8 .b8 " CHAIN_KERNEL "_param_%d[%zu]", 1 + i,
                    i % 2 ? links[i / 2].params_bytes : links[i / 2].layout_bytes);
    for (int i = 0; i < buffer_count; i++)
        bytes_print(to, ",\n.param .u64 .ptr .global .align 1 " CHAIN_KERNEL "_param_%d",
                    pieces->first_buffer + i);
    bytes_print(to, "\n)\n.minnctapersm %d\n.reqntid %d, 1, 1\n{\n", CHAIN_THREADS_PER_UNIT / group,
                group);
    put_dispatch(to, count, pieces->first_buffer);
    for (int i = 0; i < count; i++) {
        put_start(to, i, links[i].group);
        put_text(to, pieces[i].body, &links[i], &pieces[i], i);
        put_end(to, i, links[i].group);
    }
    bytes_print(to, "}\n");
}

clatch_status ptx_chain(const struct ptx_link *links, int count, int buffer_count, char **chained)
{
    struct pieces pieces[MOST_LINKS] = {0};
    for (int i = 0; i < count; i++) {
        TRY(take_apart(&links[i], &pieces[i]));
        pieces[i].layout = 1 + 2 * i;
        pieces[i].first_buffer = 1 + 2 * count;
    }
    struct byte_buffer to = {0};
    put_chain(&to, links, pieces, count, buffer_count);
    char *text = bytes_finish(&to);
    REQUIRE_MEMORY(text);
    *chained = text;
    return CLATCH_OK;
}
