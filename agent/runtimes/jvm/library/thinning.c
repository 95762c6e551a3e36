#include "runtimes/jvm/library/thinning.h"

#include "runtimes/jvm/library/fingerprint.h"

enum { ORIGIN_BITS = 12, DEATHS_PER_STEP = 32, MOST_WEIGHT = 8 };

static _Atomic uint16_t deaths[1 << ORIGIN_BITS]; // Since the origin's last survivor.

unsigned thinning_origin(JNIEnv *env)
{
    return fingerprint_of_top(env) >> (64 - ORIGIN_BITS);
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
    else if (origin && deaths[origin] < (MOST_WEIGHT - 1) * DEATHS_PER_STEP)
        deaths[origin]++;
}
