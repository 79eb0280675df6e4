#include "cpu/tiers.h"

#include "base/numbers.h"

#include <stdbool.h>
#include <string.h>

struct tier {
    const char *name;
    const char *capabilities;
    const struct loops *loops;
    bool present;
};

void cpu_tiers_choose(struct cpu_tiers *tiers, const char *highest)
{
    const struct tier all[] = {
        {"portable", "", &loops_baseline, true},
#ifdef __x86_64__
        /* Every processor with these two has F16C, which not every compiler can ask about. */
        {"avx2", "avx2", &loops_avx2,
         __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")},
        {"avx512", "avx2 avx512", &loops_avx512,
         __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
             __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")},
#endif
    };
    tiers->count = COUNT_OF(all);
    bool allowed = true;
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        clatch_tier_info *info = &tiers->infos[i];
        *info = (clatch_tier_info){.size = sizeof *info, .name = all[i].name};
        if (all[i].present)
            tiers->capabilities = all[i].capabilities;
        if (!all[i].present)
            info->off_reason = "the processor lacks these instructions";
        else if (!allowed)
            info->off_reason = "a lower tier was asked for";
        else
            tiers->loops = all[i].loops;
        allowed = allowed && !(highest && strcmp(highest, all[i].name) == 0);
    }
}
