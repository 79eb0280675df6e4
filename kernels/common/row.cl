/* For kernels that pass over a row twice. Each work-item keeps its first KEPT vectors of WIDTH
 * elements in registers, and reads the rest again. */

#define KEPT 4

typedef struct {
    offsets at;
    /* This work-item's first element and the distance to its next. A spare one has no elements. */
    long first, stride, end;
} row_cursor;

INLINE row_cursor open_row(const kernel_layout *layout, const row_params *p)
{
    const int id = get_local_id(0), shift = 31 - clz(p->lanes);
    const long row = (long)get_group_id(0) * (GROUP >> shift) + (id >> shift);
    row_cursor cursor;
    cursor.at = locate(layout, min(row, p->rows - 1));
    cursor.first = (id & (p->lanes - 1)) * WIDTH;
    cursor.stride = p->lanes * WIDTH;
    cursor.end = row < p->rows ? p->length : 0;
    return cursor;
}

/* The address of an element in the operand at `place`. It needs `layout` and `row` in scope. */
#define ELEMENT(memory, place, element) \
    ((memory) + row.at.of[place] + (element)*layout.step[place][0])

/* Runs over the kept vectors with `kept` as their number, and then over the others. */
#define FOR_KEPT(element)                                                                         \
    FOR_UNROLLED (long kept = 0, element = row.first; kept < KEPT; kept++, element += row.stride) \
        if (element < row.end)
#define FOR_REST(element) \
    for (long element = row.first + KEPT * row.stride; element < row.end; element += row.stride)
