#include "schema/packing.h"

#include <string.h>

enum { NUMBER_MAX_BYTES = 10, COHORT_NUMBERS = 3, POINT_NUMBERS = 10, KIND_NUMBERS = 7 };

// Differences are taken and undone in unsigned arithmetic, so that any values round-trip.
static uint8_t *put_difference(uint8_t *out, uint64_t value, uint64_t base)
{
    uint64_t difference = value - base;
    uint64_t zigzag = difference << 1 ^ -(difference >> 63);
    for (; zigzag >= 0x80; zigzag >>= 7)
        *out++ = (uint8_t)(zigzag | 0x80);
    *out++ = (uint8_t)zigzag;
    return out;
}

static uint8_t *make_room(GByteArray *blob, size_t numbers)
{
    // The extra byte gives even an empty blob an address.
    return g_byte_array_set_size(blob, numbers * NUMBER_MAX_BYTES + 1)->data;
}

struct reader {
    const uint8_t *next;
    size_t left;
    bool damaged;
};

static inline int64_t get_difference(struct reader *reader, uint64_t base)
{
    uint64_t zigzag = 0;
    for (unsigned shift = 0; shift < 64 && reader->left > 0; shift += 7) {
        uint8_t byte = *reader->next++;
        reader->left--;
        zigzag |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            int64_t value = (int64_t)(base + (zigzag >> 1 ^ -(zigzag & 1)));
            reader->damaged |= value < 0; // No stored figure is negative.
            return value;
        }
    }
    reader->damaged = true;
    return 0;
}

static uint32_t get_index(struct reader *reader, uint32_t previous)
{
    int64_t value = get_difference(reader, previous);
    reader->damaged |= value < previous || value > UINT32_MAX;
    return (uint32_t)value;
}

void cohorts_pack(GByteArray *blob, const struct cohort *cohorts, size_t count)
{
    uint8_t *out = make_room(blob, count * COHORT_NUMBERS);
    for (size_t i = 0; i < count; i++) {
        out = put_difference(out, cohorts[i].birth, i ? cohorts[i - 1].birth : 0);
        out = put_difference(out, cohorts[i].live, 0);
        out = put_difference(out, cohorts[i].bytes, 0);
    }
    g_byte_array_set_size(blob, out - blob->data);
}

bool cohorts_unpack(const void *blob, size_t bytes, GArray *cohorts)
{
    struct reader reader = {blob, bytes};
    struct cohort cohort = {0};
    g_array_set_size(cohorts, 0);
    while (reader.left > 0 && !reader.damaged) {
        cohort.birth = get_index(&reader, cohort.birth);
        cohort.live = get_difference(&reader, 0);
        cohort.bytes = get_difference(&reader, 0);
        g_array_append_val(cohorts, cohort);
    }
    return !reader.damaged;
}

void history_points_pack(GByteArray *blob, const struct history_point *points, size_t count)
{
    uint8_t *out = make_room(blob, count * POINT_NUMBERS);
    for (size_t i = 0; i < count; i++) {
        const struct history_point *point = &points[i];
        out = put_difference(out, point->site, i ? points[i - 1].site : 0);
        out = put_difference(out, point->live, 0);
        out = put_difference(out, point->bytes, 0);
        out = put_difference(out, point->old, 0);
        out = put_difference(out, point->old_bytes, 0);
        out = put_difference(out, point->floor, point->live);
        out = put_difference(out, point->floor_bytes, point->bytes);
        out = put_difference(out, point->peak, point->live);
        out = put_difference(out, point->peak_bytes, point->bytes);
        out = put_difference(out, point->old_released, 0);
    }
    g_byte_array_set_size(blob, out - blob->data);
}

bool history_point_next(const uint8_t **next, const uint8_t *end, struct history_point *point)
{
    struct reader reader = {*next, end - *next};
    point->site = get_index(&reader, point->site);
    point->live = get_difference(&reader, 0);
    point->bytes = get_difference(&reader, 0);
    point->old = get_difference(&reader, 0);
    point->old_bytes = get_difference(&reader, 0);
    point->floor = get_difference(&reader, point->live);
    point->floor_bytes = get_difference(&reader, point->bytes);
    point->peak = get_difference(&reader, point->live);
    point->peak_bytes = get_difference(&reader, point->bytes);
    point->old_released = get_difference(&reader, 0);
    *next = reader.next;
    return !reader.damaged;
}

bool history_points_unpack(const void *blob, size_t bytes, GArray *points)
{
    const uint8_t *next = blob;
    const uint8_t *end = bytes ? next + bytes : next;
    struct history_point point = {0};
    size_t count = 0;
    bool sound = true;
    g_array_set_size(points, bytes / POINT_NUMBERS + 1);
    while (next < end && sound) {
        sound = history_point_next(&next, end, &point);
        g_array_index(points, struct history_point, count++) = point;
    }
    g_array_set_size(points, count);
    return sound;
}

void kind_totals_pack(GByteArray *blob, const struct kind_total totals[KIND_COUNT])
{
    uint8_t *out = make_room(blob, (size_t)KIND_COUNT * KIND_NUMBERS);
    for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++) {
        const struct kind_total *total = &totals[kind];
        if (total->live == 0 && total->bytes == 0)
            continue;
        out = put_difference(out, kind, 0);
        out = put_difference(out, total->live, 0);
        out = put_difference(out, total->bytes, 0);
        out = put_difference(out, total->eden, 0);
        out = put_difference(out, total->eden_bytes, 0);
        out = put_difference(out, total->old, 0);
        out = put_difference(out, total->old_bytes, 0);
    }
    g_byte_array_set_size(blob, out - blob->data);
}

bool kind_totals_unpack(const void *blob, size_t bytes, struct kind_total totals[KIND_COUNT])
{
    struct reader reader = {blob, bytes};
    memset(totals, 0, KIND_COUNT * sizeof *totals);
    while (reader.left > 0 && !reader.damaged) {
        uint32_t kind = get_index(&reader, 0);
        if (kind >= KIND_COUNT)
            return false;
        struct kind_total *total = &totals[kind];
        total->live = get_difference(&reader, 0);
        total->bytes = get_difference(&reader, 0);
        total->eden = get_difference(&reader, 0);
        total->eden_bytes = get_difference(&reader, 0);
        total->old = get_difference(&reader, 0);
        total->old_bytes = get_difference(&reader, 0);
    }
    return !reader.damaged;
}
