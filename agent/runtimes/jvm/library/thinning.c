#include "runtimes/jvm/library/thinning.h"

#include "runtimes/jvm/library/fingerprint.h"

// An origin that has had a survivor is thinned far more slowly, since it may be leaking a share.
enum { ORIGIN_BITS = 14, STEP = 32, BARREN_DEATH = STEP / 2, MOST_WEIGHT = 8 };

static struct origin {
    _Atomic uint8_t deaths; // Since its last survivor.
    bool has_had_survivor;
} origins[1 << ORIGIN_BITS];
_Static_assert(MOST_WEIGHT *STEP - 1 <= UINT8_MAX, "deaths fit");

unsigned thinning_origin(JNIEnv *env)
{
    return fingerprint_of_top(env) >> (64 - ORIGIN_BITS);
}

unsigned thinning_weigh(unsigned number)
{
    unsigned weight = 1 + origins[number].deaths / STEP;
    return jvm_mix(jvm_mix((uint64_t)jvm_now_ns())) % weight == 0 ? weight : 0;
}

void thinning_note(unsigned number, bool survived)
{
    struct origin *origin = &origins[number];
    if (survived) {
        origin->deaths = 0;
        origin->has_had_survivor = true;
    } else if (number && origin->deaths < (MOST_WEIGHT - 1) * STEP) {
        origin->deaths += origin->has_had_survivor ? 1 : BARREN_DEATH;
    }
}
