/* Writing the steps of a map. The caller sees to it that there is room. */
#pragma once

#include <clatch/task.h>

static inline int map_last_value(const clatch_map_params *map)
{
    return CLATCH_MAP_FIRST_STEP + map->step_count - 1;
}

/* Both return the number of the new value. */
static inline int map_add_step(clatch_map_params *map, clatch_op op, clatch_dtype dtype, int a,
                               int b, int c)
{
    map->steps[map->step_count++] =
        (clatch_map_step){(uint16_t)op, (uint8_t)a, (uint8_t)b, (uint8_t)c, (uint8_t)dtype};
    return map_last_value(map);
}

static inline int map_add_constant(clatch_map_params *map, clatch_map_constant constant)
{
    map->constants[map->constant_count] = constant;
    return CLATCH_MAP_FIRST_CONSTANT + map->constant_count++;
}
