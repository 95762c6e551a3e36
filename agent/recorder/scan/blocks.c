#include "recorder/scan/blocks.h"

#include <sys/mman.h>

enum {
    BUCKET_KEYS = 1 << (BLOCK_MAP_BUCKET_BITS - BLOCK_MAP_GRAIN_BITS),
    BUCKET_MAX_BYTES =
        sizeof(struct block_map_bucket) + BUCKET_KEYS * (1 + sizeof(struct block_map_entry)),
    KIB_SLOTS = 1 << (BLOCK_MAP_BUCKET_BITS - BLOCK_MAP_SLOT_BITS),
    REGION_KIBS = 1 << (BLOCK_MAP_REGION_BITS - BLOCK_MAP_BUCKET_BITS),
    // Buckets lie in no order, so a batch of them is read in the order of their own addresses.
    BATCH_BUCKETS = 1 << 15,
    NEAR_BYTES = 8 << 10, // Reading across a gap of this size is cheaper than another call.
    HUGE_PAGES_FROM_BYTES = 32 << 20,
};

struct wanted_bucket {
    uint64_t address;
    uint32_t place; // In the batch.
};

struct covered_kib {
    uint64_t start;
    uint64_t region; // Where its region's word is.
    uint64_t sheet;  // Its region's, or zero.
};

struct census {
    struct blocks *blocks;
    struct space *directories;
    struct space *buckets;
    struct space *sheets;
    GArray *covered; // The KiBs of the batch.
    GArray *wanted;
    GByteArray *copies;
    bool overflowed;

    // For blocks_read_births: the first blocks that choosing buckets and reading them have not
    // passed.
    take_block_birth *take;
    void *context;
    uint32_t next_wanted;
    uint32_t next_taken;
};

void *sparse_new(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    if (bytes >= HUGE_PAGES_FROM_BYTES)
        madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void sparse_free(void *memory, size_t bytes)
{
    if (memory)
        munmap(memory, bytes);
}

static uint32_t birth_of(const struct census *census, struct block_map_entry entry)
{
    return reader_own_tick(census->buckets->target->layout.first_tick, entry.birth);
}

static void add_block(struct census *census, uint64_t start, uint64_t bytes,
                      struct block_map_entry entry)
{
    struct blocks *blocks = census->blocks;
    if (entry.site == 0 || entry.site >= LEDGER_MAX_SITES ||
        (start + bytes) >> BLOCK_MAP_ADDRESS_BITS)
        return;
    if (blocks->count == blocks->capacity) {
        census->overflowed = true;
        return;
    }
    if (bytes >= BLOCK_HUGE)
        g_hash_table_insert(blocks->huge, (void *)start, GSIZE_TO_POINTER(bytes));
    blocks->all[blocks->count++] =
        (struct block){start >> BLOCK_MAP_GRAIN_BITS, MIN(bytes, BLOCK_HUGE), entry.site,
                       .newborn = birth_of(census, entry) >= census->buckets->target->tick};
}

// The start of the first unreached block at or after the address. `cursor` only moves forward.
static uint64_t next_unreached(const struct blocks *blocks, uint32_t *cursor, uint64_t address)
{
    for (; *cursor < blocks->count; ++*cursor) {
        const struct block *block = &blocks->all[*cursor];
        if (block->state != BLOCK_REACHED && block_start(block) >= address)
            return block_start(block);
    }
    return UINT64_MAX;
}

static void take_entry(struct census *census, uint64_t start, uint64_t bytes,
                       struct block_map_entry entry)
{
    const struct block *all = census->blocks->all;
    if (!census->take)
        add_block(census, start, bytes, entry);
    else if (next_unreached(census->blocks, &census->next_taken, start) == start &&
             all[census->next_taken].label == entry.site)
        census->take(census->context, &all[census->next_taken], birth_of(census, entry));
}

// The KiB's slots and the one after them. False if it has none.
static bool read_slots(struct census *census, struct covered_kib kib,
                       union block_map_slot slots[KIB_SLOTS + 1])
{
    const uint64_t *words = NULL;
    uint64_t first =
        kib.sheet + (kib.start >> BLOCK_MAP_SLOT_BITS) % BLOCK_MAP_SHEET_SLOTS * sizeof *slots;
    uint64_t end = kib.sheet + BLOCK_MAP_SHEET_BYTES;
    if (kib.sheet)
        space_peek(census->sheets, first, end, &words);
    if (!words)
        return false;
    memcpy(slots, words, KIB_SLOTS * sizeof *slots);
    uint64_t next = first + KIB_SLOTS * sizeof *slots;
    slots[KIB_SLOTS].word = next < end ? space_word(census->sheets, next, end) : 0;
    return true;
}

static void add_kib(struct census *census, struct covered_kib kib,
                    const struct block_map_bucket *bucket)
{
    uint64_t present[BUCKET_KEYS / 64] = {0};
    struct block_map_entry entries[BUCKET_KEYS];
    uint64_t sizes[BUCKET_KEYS];
    union block_map_slot slots[KIB_SLOTS + 1];
    bool has_slots = read_slots(census, kib, slots);
    for (unsigned i = 0; has_slots && i < KIB_SLOTS; i++) {
        struct block_map_entry entry = slots[i].entry;
        struct block_map_entry next = slots[i + 1].entry;
        unsigned key = (2 * i + entry.in_upper_half) * BLOCK_MAP_HALF_SLOT >> BLOCK_MAP_GRAIN_BITS;
        bool is_large = entry.bytes == BLOCK_MAP_LARGE;
        // A large block that has no size is being freed.
        bool is_whole = entry.site && (!is_large || (!next.site && next.birth));
        present[key / 64] |= (uint64_t)is_whole << key % 64;
        entries[key] = entry;
        sizes[key] = is_large ? next.birth : entry.bytes;
    }
    for (unsigned i = 0; i < bucket->count; i++) {
        unsigned key = bucket->keys[i] % BUCKET_KEYS;
        present[key / 64] |= UINT64_C(1) << key % 64;
        entries[key] = block_map_entries(bucket)[i];
        sizes[key] = block_map_bytes(bucket, entries[key]);
    }
    for (size_t half = 0; half < G_N_ELEMENTS(present); half++) {
        for (uint64_t left = present[half]; left; left &= left - 1) {
            size_t key = half * 64 + __builtin_ctzl(left);
            take_entry(census, kib.start + (key << BLOCK_MAP_GRAIN_BITS), sizes[key], entries[key]);
        }
    }
}

// Returns where the copy is. That is zero, an empty bucket, for what cannot be a bucket.
static guint copy_bucket(struct census *census, uint64_t address, uint64_t ahead)
{
    struct space *space = census->buckets;
    const uint64_t *words = NULL;
    uint64_t end = space_peek(space, address, ahead, &words);
    if (words && end - address < BUCKET_MAX_BYTES && space->start != address)
        end = space_load(space, address, ahead, &words);
    const struct block_map_bucket *bucket = (const void *)words;
    if (!bucket || bucket->count > bucket->capacity || bucket->capacity > BUCKET_KEYS)
        return 0;
    size_t bytes = (const char *)(block_map_entries(bucket) + bucket->count) - (const char *)bucket;
    if (bytes > end - address)
        return 0;
    g_byte_array_append(census->copies, (const void *)bucket, bytes);
    return census->copies->len - bytes;
}

static int compare_wanted(const void *left, const void *right)
{
    const struct wanted_bucket *a = left;
    const struct wanted_bucket *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

// A block is put in a new sheet before it leaves its bucket. So a region that had no sheet must be
// looked at again after its buckets have been read, or its blocks could be missed in both.
static void find_new_sheets(struct census *census)
{
    uint64_t read_from = 0;
    uint64_t word = 0;
    for (guint i = 0; i < census->covered->len; i++) {
        struct covered_kib *kib = &g_array_index(census->covered, struct covered_kib, i);
        if (kib->sheet)
            continue;
        if (kib->region != read_from &&
            !space_read(census->directories, read_from = kib->region, &word, sizeof word))
            word = 0;
        kib->sheet = block_map_sheet(word);
    }
    space_forget(census->sheets);
}

static void read_batch(struct census *census)
{
    static const struct block_map_bucket empty;
    guint count = census->wanted->len;
    g_array_sort(census->wanted, compare_wanted);
    const struct wanted_bucket *wanted = (const void *)census->wanted->data;
    g_autofree guint *copied_at = g_new0(guint, census->covered->len + 1);
    g_byte_array_append(g_byte_array_set_size(census->copies, 0), (const void *)&empty,
                        sizeof empty);
    space_forget(census->buckets);
    for (guint i = 0, last = 0; i < count; i++) {
        last = MAX(last, i);
        while (last + 1 < count && wanted[last + 1].address - wanted[last].address < NEAR_BYTES)
            last++;
        copied_at[wanted[i].place] =
            copy_bucket(census, wanted[i].address, wanted[last].address + BUCKET_MAX_BYTES);
    }
    find_new_sheets(census);
    for (guint i = 0; i < census->covered->len; i++)
        add_kib(census, g_array_index(census->covered, struct covered_kib, i),
                (const void *)(census->copies->data + copied_at[i]));
    g_array_set_size(census->wanted, 0);
    g_array_set_size(census->covered, 0);
}

// Whether the census needs the 2^bits bytes from `start`.
static bool is_needed(struct census *census, uint64_t start, unsigned bits)
{
    return !census->overflowed &&
           !(census->take &&
             (next_unreached(census->blocks, &census->next_wanted, start) - start) >> bits);
}

// The address in a word of a table, or zero if it is none.
static uint64_t read_link(struct census *census, uint64_t table, size_t index, size_t table_bytes)
{
    uint64_t link =
        space_word(census->directories, table + index * sizeof link, table + table_bytes);
    return link >> BLOCK_MAP_ADDRESS_BITS ? 0 : link & ~UINT64_C(7);
}

static void read_leaf(struct census *census, uint64_t leaf, uint64_t regions, uint64_t start)
{
    g_autofree uint64_t *buckets = g_malloc(sizeof(struct block_map_leaf));
    for (size_t i = 0; i < 1 << BLOCK_MAP_LEAF_BITS; i++)
        buckets[i] = read_link(census, leaf, i, sizeof(struct block_map_leaf));
    uint64_t words[BLOCK_MAP_LEAF_REGIONS] = {0}; // After the buckets: see find_new_sheets.
    space_read(census->directories, regions, words, sizeof words);
    for (size_t i = 0; i < 1 << BLOCK_MAP_LEAF_BITS; i++) {
        struct covered_kib kib = {start + (i << BLOCK_MAP_BUCKET_BITS),
                                  regions + i / REGION_KIBS * sizeof *words,
                                  block_map_sheet(words[i / REGION_KIBS])};
        uint64_t bucket = buckets[i];
        if (!(bucket || kib.sheet) || !is_needed(census, kib.start, BLOCK_MAP_BUCKET_BITS))
            continue;
        if (bucket)
            g_array_append_vals(census->wanted,
                                &(struct wanted_bucket){bucket, census->covered->len}, 1);
        g_array_append_val(census->covered, kib);
        if (census->covered->len == BATCH_BUCKETS)
            read_batch(census);
    }
}

static void read_branch(struct census *census, uint64_t branch, uint64_t start)
{
    const size_t bytes = sizeof(struct block_map_branch);
    for (size_t i = 0; i < 1 << BLOCK_MAP_BRANCH_BITS; i++, start += 1 << BLOCK_MAP_LEAF_SHIFT) {
        uint64_t leaf = read_link(census, branch, 2 * i, bytes);
        if (leaf && is_needed(census, start, BLOCK_MAP_LEAF_SHIFT))
            read_leaf(census, leaf, read_link(census, branch, 2 * i + 1, bytes), start);
    }
}

static void read_root(struct census *census, uint64_t root)
{
    for (uint64_t i = 0; i < 1 << BLOCK_MAP_ROOT_BITS; i++) {
        uint64_t branch = read_link(census, root, i, sizeof(struct block_map_root));
        if (branch && is_needed(census, i << BLOCK_MAP_BRANCH_SHIFT, BLOCK_MAP_BRANCH_SHIFT))
            read_branch(census, branch, i << BLOCK_MAP_BRANCH_SHIFT);
    }
}

static void *index_memory(struct blocks *blocks, size_t bytes)
{
    void *memory = g_malloc0(bytes);
    g_ptr_array_add(blocks->index_memory, memory);
    return memory;
}

// Blocks `first` to `end` start in the leaf.
static void index_leaf(struct blocks *blocks, uint64_t number, uint32_t first, uint32_t end)
{
    struct block_leaf **branch = &blocks->branches[number >> BLOCK_MAP_BRANCH_BITS];
    if (!*branch)
        *branch = index_memory(blocks, sizeof **branch << BLOCK_MAP_BRANCH_BITS);
    struct block_leaf *leaf = *branch + number % (1U << BLOCK_MAP_BRANCH_BITS);
    uint64_t kib = first < end ? block_start(&blocks->all[first]) >> BLOCK_MAP_BUCKET_BITS : 0;
    leaf->first_kib = kib % (1U << BLOCK_MAP_LEAF_BITS);
    leaf->kibs =
        first < end ? (block_start(&blocks->all[end - 1]) >> BLOCK_MAP_BUCKET_BITS) - kib + 1 : 0;
    leaf->bounds = index_memory(blocks, (leaf->kibs + 2) * sizeof(uint32_t));
    for (uint32_t i = 0; i < leaf->kibs + 2; i++) {
        while (first < end && block_start(&blocks->all[first]) >> BLOCK_MAP_BUCKET_BITS < kib + i)
            first++;
        leaf->bounds[i] = first;
    }
}

static void build_index(struct blocks *blocks)
{
    for (uint32_t first = 0, end = 0; first < blocks->count; first = end) {
        uint64_t number = block_start(&blocks->all[first]) >> BLOCK_MAP_LEAF_SHIFT;
        end = blocks_before(blocks, (number + 1) << BLOCK_MAP_LEAF_SHIFT);
        index_leaf(blocks, number, first, end);
        const struct block *last = &blocks->all[end - 1];
        uint64_t reach = block_start(last) + block_bytes(blocks, last);
        if (end < blocks->count)
            reach = MIN(reach, block_start(last + 1));
        while (++number <= reach >> BLOCK_MAP_LEAF_SHIFT)
            index_leaf(blocks, number, end, end);
    }
}

static void take_census(struct census *census)
{
    const struct scan_target *target = census->directories->target;
    g_autofree struct space *buckets = census->buckets = space_new(target);
    g_autofree struct space *sheets = census->sheets = space_new(target);
    g_autoptr(GArray) covered = census->covered =
        g_array_new(false, false, sizeof(struct covered_kib));
    g_autoptr(GArray) wanted = census->wanted =
        g_array_new(false, false, sizeof(struct wanted_bucket));
    g_autoptr(GByteArray) copies = census->copies = g_byte_array_new();
    if (target->layout.block_map >> BLOCK_MAP_ADDRESS_BITS == 0)
        read_root(census, target->layout.block_map & ~UINT64_C(7));
    read_batch(census);
}

void blocks_read_births(struct blocks *blocks, struct space *space, take_block_birth *take,
                        void *context)
{
    take_census(&(struct census){blocks, space, .take = take, .context = context});
}

struct blocks *blocks_read(struct space *space)
{
    struct blocks *blocks = g_new0(struct blocks, 1);
    blocks->capacity = space->target->max_blocks;
    blocks->all = sparse_new(blocks->capacity * sizeof(struct block));
    blocks->huge = g_hash_table_new(NULL, NULL);
    blocks->index_memory = g_ptr_array_new_with_free_func(g_free);
    struct census census = {blocks, space, .overflowed = !blocks->all};
    take_census(&census);
    if (census.overflowed) {
        blocks_free(blocks);
        return NULL;
    }
    build_index(blocks);
    return blocks;
}

void blocks_free(struct blocks *blocks)
{
    sparse_free(blocks->all, blocks->capacity * sizeof(struct block));
    g_hash_table_unref(blocks->huge);
    g_ptr_array_unref(blocks->index_memory);
    g_free(blocks);
}

uint32_t blocks_before(const struct blocks *blocks, uint64_t address)
{
    uint32_t low = 0;
    for (uint32_t high = blocks->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (block_start(&blocks->all[middle]) < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
