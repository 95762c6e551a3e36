#include "recorder/scan/areas.h"

#include "support/proc.h"

#include <stdlib.h>
#include <string.h>

// What is assumed of glibc: see nptl/descr.h and malloc/arena.c. Memory that does not
// look like this stays AREA_UNKNOWN, and so is a root.
enum {
    // The control block lies within them, perhaps below the thread's variables.
    STACK_TOP_BYTES = ARCH_TLS_IS_ABOVE ? 32 << 10 : 4096,
    ARENA_HEAP_BYTES = 64 << 20,
    ARENA_STATE_BYTES = 0x898,
    ARENA_MAX_INFO_BYTES = 0x40,
};

// A larger shared mapping that cannot be written is a view of a database, such as LMDB's.
#define MAX_READ_ONLY_BYTES (UINT64_C(16) << 30)

struct heap_info {
    uint64_t arena;
    uint64_t previous;
    uint64_t bytes;
    uint64_t writable_bytes;
};

static void add(GArray *areas, struct area area)
{
    struct area *last = areas->len ? &g_array_index(areas, struct area, areas->len - 1) : NULL;
    // After a fork, the main heap may be several mappings.
    if (last && last->end == area.start && last->kind == AREA_GLIBC_HEAP && area.kind == last->kind)
        last->end = area.end;
    else if (area.start < area.end && (!last || last->end <= area.start))
        g_array_append_val(areas, area);
}

// glibc keeps a stack's start and size side by side, at a place that differs between its versions.
static uint64_t stack_start_in(const uint64_t *words, const uint64_t *end, uint64_t stack_end)
{
    for (; words + 1 < end; words++)
        if (words[0] && words[0] % arch_page_bytes() == 0 && words[0] < stack_end &&
            words[0] + words[1] == stack_end)
            return words[0];
    return 0;
}

// Looks for a thread's control block just below `end`, and not below `floor`. The stack's start is
// zero if unknown.
static bool find_stack(struct space *space, uint64_t floor, uint64_t end, struct area *stack)
{
    uint64_t top[STACK_TOP_BYTES / sizeof(uint64_t)];
    size_t bytes = MIN(sizeof top, end - floor);
    uint64_t start = end - bytes;
    while (start < end && !space_has_data(space, start))
        start = page_floor(start) + arch_page_bytes();
    if (start >= end || !space_read(space, start, top, bytes = end - start))
        return false;
    for (size_t offset = 0; offset + ARCH_PTHREAD_KNOWN_BYTES <= bytes;
         offset += ARCH_PTHREAD_ALIGNMENT) {
        const uint64_t *words = top + offset / sizeof(uint64_t);
        if (arch_is_pthread(words, start + offset)) {
            *stack = (struct area){
                stack_start_in(words, top + bytes / sizeof *top, end), end, AREA_STACK,
                .control_block = start + offset,
                .thread_ended = (int32_t)words[ARCH_PTHREAD_TID_OFFSET / sizeof(uint64_t)] <= 0};
            return true;
        }
    }
    return false;
}

static bool is_arena_heap(struct space *space, uint64_t address, struct heap_info *info)
{
    return space_resident_bytes(space, address, address + arch_page_bytes()) > 0 &&
           space_read(space, address, info, sizeof *info) && info->arena >= ARENA_HEAP_BYTES &&
           info->arena % ARENA_HEAP_BYTES - sizeof *info <= ARENA_MAX_INFO_BYTES - sizeof *info &&
           info->previous % ARENA_HEAP_BYTES == 0 && info->bytes % arch_page_bytes() == 0 &&
           info->bytes - 1 < info->writable_bytes && info->writable_bytes <= ARENA_HEAP_BYTES;
}

static void add_anonymous(GArray *areas, struct space *space, struct area area)
{
    uint64_t heap = (area.start + ARENA_HEAP_BYTES - 1) / ARENA_HEAP_BYTES * ARENA_HEAP_BYTES;
    for (struct heap_info info; heap < area.end; heap += ARENA_HEAP_BYTES) {
        if (!is_arena_heap(space, heap, &info))
            continue;
        uint64_t header = info.arena % ARENA_HEAP_BYTES + (info.previous ? 0 : ARENA_STATE_BYTES);
        uint64_t chunks = heap + (header + 15) / 16 * 16;
        add(areas, (struct area){area.start, heap, AREA_UNKNOWN, .executable = area.executable});
        area.start = MIN(heap + info.writable_bytes, area.end);
        add(areas, (struct area){heap, chunks, AREA_ALLOCATOR});
        add(areas, (struct area){chunks, area.start, AREA_GLIBC_HEAP});
    }
    add(areas, area);
}

// Memory that the program mapped may be put to other uses once its thread has ended.
static bool is_believable(const struct area *stack, const struct area *within, bool after_guard)
{
    if (within->kind == AREA_MAPPING)
        return stack->start && !stack->thread_ended;
    return stack->start || after_guard;
}

// Stacks that are guarded by madvise, as since glibc 2.42, join into one mapping. They are taken
// off its top, each perhaps a page below the last.
static void add_with_stacks(GArray *areas, struct space *space, struct area rest, bool after_guard)
{
    g_autoptr(GArray) stacks = g_array_new(false, false, sizeof(struct area));
    struct area stack;
    while (rest.start < rest.end &&
           (find_stack(space, rest.start, rest.end, &stack) ||
            (stacks->len > 0 && rest.end - rest.start > arch_page_bytes() &&
             find_stack(space, rest.start, rest.end - arch_page_bytes(), &stack))) &&
           is_believable(&stack, &rest, after_guard)) {
        rest.end = stack.start = MAX(stack.start, rest.start);
        g_array_append_val(stacks, stack);
    }
    if (rest.kind == AREA_UNKNOWN)
        add_anonymous(areas, space, rest);
    else
        add(areas, rest);
    for (guint i = stacks->len; i-- > 0;)
        add(areas, g_array_index(stacks, struct area, i));
}

// The kernel joins neighbouring mappings, so one may hold memory of several kinds.
static void add_divided(GArray *areas, struct space *space, struct area whole, bool after_guard,
                        guint *next_claim)
{
    const GArray *claims = space->target->claims;
    const struct range *all = (const struct range *)claims->data;
    for (struct area piece = whole; piece.start < whole.end; after_guard = false) {
        while (*next_claim < claims->len && all[*next_claim].start <= piece.start)
            ++*next_claim;
        if (*next_claim < claims->len)
            piece.end = MIN(piece.end, all[*next_claim].start);
        const struct range *claim = ranges_find(claims, piece.start);
        if (claim) {
            piece.end = MIN(piece.end, claim->end);
            piece.kind = GPOINTER_TO_INT(claim->value);
        }
        if (whole.kind == AREA_UNKNOWN &&
            (piece.kind == AREA_UNKNOWN || piece.kind == AREA_MAPPING))
            add_with_stacks(areas, space, piece, after_guard);
        else
            add(areas, piece);
        piece = (struct area){piece.end, whole.end, whole.kind, whole.shared, whole.executable};
    }
}

static enum area_kind kind_named_as(const char *name, const struct scan_target *target)
{
    if (g_str_has_prefix(name, "/memfd:tenure-ledger"))
        return AREA_TENURE;
    if (g_str_equal(name, "[stack]"))
        return AREA_MAIN_STACK;
    if (g_str_equal(name, "[heap]") && !target->other_allocator)
        return AREA_GLIBC_HEAP;
    return *name == '/' ? AREA_MAPPING : AREA_UNKNOWN;
}

// Reading a device's memory could act on the device.
static bool is_off_limits(const char *name)
{
    static const char *const allowed[] = {"/dev/zero", "/dev/shm/", "/dev/hugepages/"};
    for (size_t i = 0; i < G_N_ELEMENTS(allowed); i++)
        if (g_str_has_prefix(name, allowed[i]))
            return false;
    return g_str_has_prefix(name, "/dev/") || g_str_has_prefix(name, "/sys/") ||
           g_str_has_prefix(name, "[v") || g_str_has_prefix(name, "anon_inode:");
}

static char *read_maps(int descriptor)
{
    GString *text = g_string_new(NULL);
    char buffer[ARCH_MIN_PAGE_BYTES];
    for (ssize_t bytes; (bytes = pread(descriptor, buffer, sizeof buffer, (off_t)text->len)) > 0;)
        g_string_append_len(text, buffer, bytes);
    return g_string_free(text, false);
}

GArray *areas_read(struct space *space)
{
    GArray *areas = g_array_new(false, false, sizeof(struct area));
    g_autofree char *maps = read_maps(space->target->maps);
    uint64_t guard_end = 0;
    guint next_claim = 0;
    char *rest = maps;
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        char *dash = NULL;
        struct area area = {.start = strtoull(line, &dash, 16)};
        area.end = strtoull(dash + 1, NULL, 16);
        const char *access = proc_skip_fields(line, 1);
        const char *name = proc_skip_fields(line, 5);
        area.kind = kind_named_as(name, space->target);
        area.shared = access[3] == 's';
        area.executable = access[2] == 'x';
        bool may_hold_pointers =
            area.shared ? area.end - area.start <= MAX_READ_ONLY_BYTES : *name != '/';
        if (access[0] != 'r')
            guard_end = area.end;
        else if ((access[1] == 'w' || may_hold_pointers) && !is_off_limits(name))
            add_divided(areas, space, area, area.start == guard_end, &next_claim);
    }
    return areas;
}

static int compare_address(const void *key, const void *member)
{
    uint64_t address = *(const uint64_t *)key;
    const struct area *area = member;
    return (address >= area->end) - (address < area->start);
}

const struct area *areas_find(const GArray *areas, uint64_t address)
{
    return bsearch(&address, areas->data, areas->len, sizeof(struct area), compare_address);
}
