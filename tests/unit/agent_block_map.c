// links: agent/preload/heap/block_map.c agent/preload/thread/buckets.c
// links: agent/preload/heap/bucket_map.c agent/preload/heap/sheets.c
// links: agent/preload/base/lock.c agent/preload/base/memory.c
// links: agent/preload/base/pages.c agent/preload/base/process.c
// The pointer map and its buckets, against plain arrays.
#include "preload/heap/block_map.h"
#include "preload/thread/thread.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { PLACES = 2048, STEPS = 400000, BUCKETS = 20000 };

static struct thread thread;
PER_THREAD struct thread *thread_current = &thread;

// Runs of 512 neighbours, in far parts of the address space.
static uintptr_t address_of(unsigned place)
{
    static const uintptr_t starts[] = {4096, (1UL << 24) - 2048, (1UL << 36) - 2048,
                                       (1UL << ARCH_ADDRESS_BITS) - 4096};
    return starts[place / 512] + place % 512 * 8UL;
}

static void assert_block(struct block found, struct block expected)
{
    assert_memory_equal(&found, &expected, sizeof found);
}

static bool insert(uintptr_t address, struct block block, struct block *displaced)
{
    return block_map_insert(&thread.buckets, block_map_find(address), address, block, false,
                            displaced);
}

static bool has_sheet(uintptr_t address)
{
    struct block_place place = block_map_find(address);
    return place.region && block_map_sheet(*place.region);
}

// Blocks lie `spacing` places apart, in the regions that follow `offset`.
static void compare_with_array(unsigned spacing, uintptr_t offset)
{
    struct block model[PLACES] = {0};
    unsigned seed = 1;
    for (uint32_t step = 0; step < STEPS; step++) {
        unsigned place = (unsigned)rand_r(&seed) % PLACES / spacing * spacing;
        uintptr_t address = address_of(place) ^ offset;
        // Tides fill every bucket to the brim and drain it again.
        static const int percent_inserted[] = {100, 50, 0, 5};
        struct block found = {0};
        struct block block = {0};
        if (rand_r(&seed) % 100 < percent_inserted[step / 20000 % 4]) {
            block = (struct block){(unsigned)rand_r(&seed) % BLOCK_MAP_LARGE,
                                   1 + (unsigned)rand_r(&seed) % (LEDGER_MAX_SITES - 1), ~step};
            if (place % 128 == 128 - spacing) // A bucket has one large block at most.
                block.bytes <<= step % 38;
            assert_true(insert(address, block, &found));
        } else {
            found = block_map_remove(&thread.buckets, address);
        }
        assert_block(found, model[place]);
        model[place] = block;

        uint8_t keys[BUCKET_MAX_CAPACITY];
        size_t count = block_map_list(&thread.buckets, address, keys);
        for (unsigned other = place & ~127U; other <= (place | 127); other++)
            count -= model[other].site != 0;
        assert_int_equal(count, 0);
    }
}

static void the_map_holds_what_an_array_does(void **state __attribute__((unused)))
{
    for (unsigned spacing = 1; spacing <= 4; spacing *= 2) {
        uintptr_t offset = (uintptr_t)spacing << BLOCK_MAP_REGION_BITS;
        compare_with_array(spacing, offset);
        unsigned sheets = 0;
        for (unsigned place = 0; place < PLACES; place += 256)
            sheets += has_sheet(address_of(place) ^ offset);
        assert_true(sheets > 0);
    }
}

static void wide_addresses_stay_apart_and_tags_do_not(void **state __attribute__((unused)))
{
    const uintptr_t low = 1UL << 40;
    for (uint32_t bit = ARCH_ADDRESS_BITS - 1; bit < 56; bit++) {
        struct block displaced = {0};
        assert_true(insert(low | 1UL << bit | 1UL << 59, (struct block){1, bit}, &displaced));
        assert_int_equal(displaced.site, 0);
    }
    assert_true(insert(low | 1UL << 63, (struct block){2, 1}, &(struct block){0}));
    for (uint32_t bit = ARCH_ADDRESS_BITS - 1; bit < 56; bit++)
        assert_block(block_map_remove(&thread.buckets, low | 1UL << bit), (struct block){1, bit});
    assert_block(block_map_remove(&thread.buckets, low), (struct block){2, 1});
}

static void crowded_regions_have_sheets_until_they_are_empty(void **state __attribute__((unused)))
{
    const uintptr_t start = 1UL << 32;
    const uintptr_t end = start + (32 << 20);
    for (uintptr_t address = start; address < end; address += 48)
        assert_true(insert(address, (struct block){40, 1, (uint32_t)address}, &(struct block){0}));
    assert_true(has_sheet(start) && has_sheet(end - 1));
    for (uintptr_t address = start; address < end; address += 48)
        assert_block(block_map_remove(&thread.buckets, address),
                     (struct block){40, 1, (uint32_t)address});
    assert_false(has_sheet(start));
}

static void a_sheet_holds_large_blocks_by_itself(void **state __attribute__((unused)))
{
    const uintptr_t start = 1UL << 33;
    const uintptr_t end = start + (1 << BLOCK_MAP_REGION_BITS);
    const uintptr_t slot = 1 << BLOCK_MAP_SLOT_BITS;
    for (unsigned i = 0; i < SHEET_EARNING_REMOVALS; i++) {
        assert_true(insert(start, (struct block){1, 1}, &(struct block){0}));
        block_map_remove(&thread.buckets, start);
    }
    assert_true(has_sheet(start));
    // The last slot has no next one for a size.
    for (uintptr_t address = start; address < end; address += 16) {
        struct block large = {BLOCK_MAP_LARGE + (address - start) * 30000, 2, 3};
        assert_true(insert(address, large, &(struct block){0}));
        assert_int_equal(*block_map_find(address).word != 0, address >= end - slot);
        assert_int_equal(block_map_remove(&thread.buckets, address / slot * slot + slot).site, 0);
        assert_block(block_map_remove(&thread.buckets, address), large);
    }
}

static void no_two_buckets_overlap(void **state __attribute__((unused)))
{
    static struct block_map_bucket *held[BUCKETS];
    unsigned seed = 2;
    for (unsigned step = 0; step < STEPS; step++) {
        unsigned index = (unsigned)rand_r(&seed) % BUCKETS;
        struct block_map_bucket *bucket = held[index];
        if (bucket) {
            for (unsigned at = 0; at < bucket->capacity; at++)
                assert_true(bucket->keys[at] == (uint8_t)index &&
                            block_map_entries(bucket)[at].site == index);
            buckets_give_back(&thread.buckets, bucket);
            held[index] = NULL;
        } else if (step / 100000 % 2 == 0) { // In between, whole slabs go back.
            unsigned size_class = (unsigned)rand_r(&seed) % BUCKET_CLASS_COUNT;
            bucket = held[index] = buckets_take(&thread.buckets, size_class);
            ASSERT(bucket && bucket->count == 0);
            assert_int_equal(bucket->capacity, bucket_capacities[size_class]);
            memset(bucket->keys, (uint8_t)index, bucket->capacity);
            for (unsigned at = 0; at < bucket->capacity; at++)
                block_map_entries(bucket)[at] = (struct block_map_entry){.site = index};
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_map_holds_what_an_array_does),
        cmocka_unit_test(wide_addresses_stay_apart_and_tags_do_not),
        cmocka_unit_test(a_sheet_holds_large_blocks_by_itself),
        cmocka_unit_test(crowded_regions_have_sheets_until_they_are_empty),
        cmocka_unit_test(no_two_buckets_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
