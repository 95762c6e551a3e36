#include "runtimes/jvm/library/thinning.h"

enum { ORIGIN_BITS = 12, ORIGIN_DEPTH = 4, DEATHS_PER_STEP = 32, MOST_WEIGHT = 8 };

static _Atomic uint16_t deaths[1 << ORIGIN_BITS]; // Since the origin's last survivor.

unsigned thinning_origin(void)
{
    jvmtiFrameInfo frames[ORIGIN_DEPTH];
    jint count = 0;
    if (!JVMTI(GetStackTrace, NULL, 0, ORIGIN_DEPTH, frames, &count))
        count = 0;
    uint64_t hash = 0;
    for (jint i = 0; i < count; i++)
        hash = jvm_mix(jvm_mix(hash + (uintptr_t)frames[i].method) + (uint64_t)frames[i].location);
    return hash >> (64 - ORIGIN_BITS);
}

unsigned thinning_weigh(unsigned origin)
{
    unsigned weight = 1 + deaths[origin] / DEATHS_PER_STEP;
    return jvm_mix(jvm_mix((uint64_t)jvm_now_ns())) % weight == 0 ? weight : 0;
}

void thinning_note(unsigned origin, bool survived)
{
    if (survived)
        deaths[origin] = 0;
    else if (deaths[origin] < (MOST_WEIGHT - 1) * DEATHS_PER_STEP)
        deaths[origin]++;
}
