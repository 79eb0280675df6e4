/* How many of `count` rising integers of that type are below `bound`. */
INLINE long count_below(int type, input list, long step, long count, long bound)
{
    long below = 0;
    FOR_ROLLED (long left = count; left > 0;) {
        const long middle = left / 2;
        const bool is_below = load_index(type, list + (below + middle) * step) < bound;
        below += is_below ? middle + 1 : 0;
        left = is_below ? left - middle - 1 : middle;
    }
    return below;
}
