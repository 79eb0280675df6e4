/* For kernels that pass over a row twice. Each work-item keeps its first KEPT vectors of WIDTH
 * elements in registers, and reads the rest again. LONG_ROWS: there may be such a rest.
 * ADJACENT: no row has gaps. FIXED_LANES: p.lanes as a constant, or 0. Both spare
 * scalars the arithmetic of their addresses, which would take longer than their loads. */

#define LANES(params) (FIXED_LANES ? FIXED_LANES : (params).lanes)

#if WIDE_INDEX
typedef long row_index;
#else
typedef int row_index;
#endif

typedef struct {
    offsets at;
    /* This work-item's first element and the distance to its next. A spare one has no elements. */
    row_index first, stride, end;
} row_cursor;

INLINE row_cursor open_row(const kernel_layout *layout, const row_params *p)
{
    const int id = get_local_id(0), shift = 31 - clz(LANES(*p));
    const row_index row = (row_index)group_index() * (GROUP >> shift) + (id >> shift);
    row_cursor cursor;
    cursor.at = locate(layout, row);
    cursor.first = (id & (LANES(*p) - 1)) * WIDTH;
    cursor.stride = LANES(*p) * WIDTH;
    cursor.end = row < p->rows ? p->length : 0;
    return cursor;
}

/* These need `layout` and `row` in scope, and take an operand's memory, place and type. */
#define ELEMENT(memory, place, type, element) \
    ((memory) + row.at.of[place] + (element) * (ADJACENT ? size_of(type) : layout.step[place][0]))
#define BITS_AT(memory, place, type, element) \
    (type ? load_bits(WIDTH, type, ELEMENT(memory, place, type, element)) : 0)

/* Runs over the kept vectors with `kept` as their number, and then over the others. */
#define FOR_KEPT(element)                                               \
    FOR_UNROLLED (row_index kept = 0, element = row.first; kept < KEPT; \
                  kept++, element += row.stride)                        \
        if (element < row.end)
#define FOR_REST(element)                                                                          \
    FOR_ROLLED (row_index element = row.first + KEPT * row.stride; LONG_ROWS && element < row.end; \
                element += row.stride)
