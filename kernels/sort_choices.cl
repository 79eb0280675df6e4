/* Sorts choices by expert into `out`, and cuts each expert's into tiles of at most TILE. A group
 * serves one expert, and counts those of the earlier ones itself, so no group waits for another.
 * Expert e has the tiles from e + (its first place) / TILE on, which leaves some of them empty. */

KERNEL sort_choices(EXPERTS_ARGUMENTS)
{
    __local uint2 counts[GROUP];
    const uint id = get_local_id(0), expert = group_index(), total = p.rows * p.slots;
    uint2 own = 0;
    FOR_PARTLY (uint choice = id; choice < total; choice += GROUP) {
        const uint chosen = EXPERT_AT(choice / p.slots, choice % p.slots);
        own += (uint2)(chosen < expert, chosen == expert);
    }
    counts[id] = own;
    barrier(CLK_LOCAL_MEM_FENCE);

    uint first = 0, count = 0, place = 0;
    for (uint other = 0; other < GROUP; other++) {
        first += counts[other].x;
        count += counts[other].y;
        place += other < id ? counts[other].y : 0;
    }
    __global expert_tile *tiles = (__global expert_tile *)(out + layout.offset[OUT]);
    __global uint *order = (__global uint *)(tiles + p.tiles) + first;
    FOR_PARTLY (uint choice = id; choice < total; choice += GROUP)
        if (EXPERT_AT(choice / p.slots, choice % p.slots) == expert)
            order[place++] = choice;
    for (uint tile = id; tile <= (first + count) / TILE - first / TILE; tile += GROUP)
        tiles[expert + first / TILE + tile] = (expert_tile){
            expert, first + tile * TILE, min(count - min(count, tile * TILE), (uint)TILE)};
}
