/* Moves an input's tile to local memory, as blocks.cl reads it. A job is the 16 elements that one
 * work-item moves at a time. Inputs are aligned to 16 bytes. RAGGED: they may end within 16. */

/* The spare slots spread the stores of neighbours over the banks. */
#define PITCH_OF(lines, depth) ((lines) + ((depth) <= 32 ? 2 : 1))
#define TILE_SLOTS(lines, depth) ((depth) / 8 * PITCH_OF(lines, depth))
#define TILE_JOBS(lines, depth) ((lines) * (depth) / 16)

typedef struct {
    /* The tile has `lines` of `depth` elements, and they are rows or columns. */
    int type, lines, depth;
    bool is_row, is_adjacent_in_depth;
    /* The stride of the axis that is not adjacent. */
    long pitch;
} panel;

/* Where a job's first line begins, and how many lines there are from it on. */
typedef struct {
    input start;
    int lines;
} job_source;

/* 8 elements, or fewer and then zeros. */
INLINE uint4 load_up_to(int count, input from)
{
    if (count >= (RAGGED ? 8 : 1))
        return *(const __global uint4 *)from;
    uint4 bits = 0;
    FOR_ROLLED (int i = count - 1; RAGGED && i >= 0; i--)
        bits = bits << 16 | (uint4)(((const __global ushort *)from)[i], bits.xyz >> 16);
    return bits;
}

INLINE uint4 decode_eight(input row, uint position)
{
    float values[8];
    dequantise(values, row, position);
    return (uint4)(pack_pair(MMA_TYPE, values[0], values[1]),
                   pack_pair(MMA_TYPE, values[2], values[3]),
                   pack_pair(MMA_TYPE, values[4], values[5]),
                   pack_pair(MMA_TYPE, values[6], values[7]));
}

/* The first line and place of a job: 16 places of one line, or else 2 of 8 lines. */
INLINE uint2 job_place(const panel *of, uint job)
{
    return of->is_adjacent_in_depth ? (uint2)(job / (of->depth / 16), job % (of->depth / 16) * 16)
                                    : (uint2)(job / (of->depth / 2) * 8, job % (of->depth / 2) * 2);
}

/* For a line among `count` that follow each other. Those past the last are of no use. */
INLINE job_source source_in(const panel *of, input first_line, int count, int line)
{
    const job_source source = {
        first_line + (of->is_adjacent_in_depth ? min(line, count - 1) * of->pitch : 2 * line),
        count - line};
    return source;
}

/* For the tile that begins at place `first`. Places from `end` on are zeros. */
INLINE uint8 fetch_job(const panel *from, job_source source, uint job, int first, int end)
{
    const int place = first + job_place(from, job).y;
    const input line = source.start;
    if (!from->is_adjacent_in_depth) {
        const input start = line + place * from->pitch;
        return (uint8)(load_up_to(place < end ? source.lines : 0, start),
                       load_up_to(place + 1 < end ? source.lines : 0, start + from->pitch));
    }
    if (!IS_QUANTISED(from->type))
        return (uint8)(load_up_to(end - place, line + 2 * (uint)place),
                       load_up_to(end - place - 8, line + 2 * (uint)place + 16));
    uint8 bits = 0;
#if FORMAT_TYPE
    /* The mask lets the compiler see that both pieces may share their scales. */
    if (place < end) {
        bits.lo = decode_eight(line, place & -16);
        if (BLOCK_LENGTH > 8 || place + 8 < end)
            bits.hi = decode_eight(line, (place & -16) | 8);
    }
#endif
    return bits;
}

INLINE __local uint4 *slot_in(__local uint4 *tile, const panel *of, uint line, uint place)
{
    return tile + slot_of(line, place / 8, PITCH_OF(of->lines, of->depth), of->is_row);
}

INLINE void stash_job(__local uint4 *tile, const panel *of, uint job, uint8 bits)
{
    const uint2 at = job_place(of, job);
    if (of->is_adjacent_in_depth) {
        *slot_in(tile, of, at.x, at.y) = bits.lo;
        *slot_in(tile, of, at.x, at.y + 8) = bits.hi;
        return;
    }
    uint WORDS_IN(words, bits);
    FOR_UNROLLED (int i = 0; i < 8; i++)
        ((__local uint *)slot_in(tile, of, at.x + i, at.y))[at.y / 2 % 4] =
            i % 2 ? words[i / 2] >> 16 | (words[4 + i / 2] & 0xffff0000)
                  : (words[i / 2] & 0xffff) | words[4 + i / 2] << 16;
}

/* The block of a staged tile from that line and place on. */
INLINE row_block rows_at(__local uint4 *tile, const panel *of, uint line, uint place)
{
    return load_row_block(slot_in(tile, of, line, place), PITCH_OF(of->lines, of->depth));
}

INLINE column_block columns_at(__local uint4 *tile, const panel *of, uint line, uint place)
{
    return load_column_block(slot_in(tile, of, line, place), PITCH_OF(of->lines, of->depth));
}
