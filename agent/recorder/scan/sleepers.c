#include "recorder/scan/sleepers.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

enum {
    DWARF_RBP = 6,
    DWARF_RSP = 7,
    ALL_REGISTERS = 1 << 3 | 1 << DWARF_RBP | 0xf << 12, // rbx, rbp and r12 to r15.
    MAX_RUNTIME_FRAMES = 32,
    MAX_STACK_BYTES = 256 << 10,
};

struct unwind_table {
    Elf *elf;
    Dwarf_CFI *rules; // Or NULL.
};

struct sleepers {
    const struct subject *subject;
    GHashTable *tables; // By struct code_file.
    GHashTable *calls;  // Return addresses on the stacks, as their files number them.
};

struct frame_shape {
    unsigned saved; // A bit for each register, by DWARF's numbers.
    uint64_t base;  // The register from which the caller's stack pointer is found,
    uint64_t bytes; // by adding this.
};

static void free_table(void *data)
{
    g_autofree struct unwind_table *table = data;
    dwarf_cfi_end(table->rules);
    elf_end(table->elf);
}

struct sleepers *sleepers_new(const struct subject *subject)
{
    elf_version(EV_CURRENT);
    struct sleepers sleepers = {subject, g_hash_table_new_full(NULL, NULL, NULL, free_table),
                                g_hash_table_new(NULL, NULL)};
    return g_memdup2(&sleepers, sizeof sleepers);
}

void sleepers_free(struct sleepers *sleepers)
{
    g_hash_table_unref(sleepers->tables);
    g_hash_table_unref(sleepers->calls);
    g_free(sleepers);
}

static const struct code_file *file_at(const struct sleepers *sleepers, uint64_t address)
{
    const struct range *range = ranges_find(sleepers->subject->code_files, address);
    return range ? range->value : NULL;
}

static bool read_shape(struct sleepers *sleepers, const struct code_file *file, uint64_t counter,
                       struct frame_shape *shape)
{
    struct unwind_table *table = g_hash_table_lookup(sleepers->tables, file);
    if (!table) {
        table = g_new(struct unwind_table, 1);
        table->elf = elf_begin(file->descriptor, ELF_C_READ, NULL);
        table->rules = dwarf_getcfi_elf(table->elf);
        g_hash_table_insert(sleepers->tables, (void *)file, table);
    }
    g_autofree Dwarf_Frame *frame = NULL;
    Dwarf_Op *steps = NULL;
    size_t count = 0;
    if (dwarf_cfi_addrframe(table->rules, counter - 1 - file->bias, &frame) != 0 ||
        dwarf_frame_cfa(frame, &steps, &count) != 0 || count != 1 || steps->atom != DW_OP_bregx)
        return false;
    *shape = (struct frame_shape){0, steps->number, steps->number2};
    for (int number = 0; ALL_REGISTERS >> number; number++) {
        Dwarf_Op room[3];
        if (ALL_REGISTERS >> number & 1 &&
            (dwarf_frame_register(frame, number, room, &steps, &count) != 0 || count > 0))
            shape->saved |= 1U << number;
    }
    return true;
}

// Tells a return address from a pointer to a function or to data.
static bool follows_call(const struct space *space, uint64_t address)
{
    enum { DIRECT = 0xe8, INDIRECT = 0xff, DIRECT_BYTES = 5, LONGEST = 7 };
    uint8_t code[LONGEST];
    if (!space_read(space, address - LONGEST, code, LONGEST))
        return false;
    for (int i = 0; i + 1 < LONGEST; i++)
        if (code[i] == INDIRECT && (code[i + 1] >> 3 & 7) == 2)
            return true;
    return code[LONGEST - DIRECT_BYTES] == DIRECT;
}

// The registers in which the frame that resumes at `counter` may keep a pointer to the heap.
static unsigned registers_used(struct sleepers *sleepers, const struct code_file *file,
                               uint64_t counter)
{
    struct frame_shape shape;
    if (!file || !read_shape(sleepers, file, counter, &shape))
        return ALL_REGISTERS;
    g_hash_table_add(sleepers->calls, GSIZE_TO_POINTER(counter - file->bias));
    return shape.base == DWARF_RBP ? shape.saved & ~(1U << DWARF_RBP) : shape.saved;
}

// Unwinding would need the frame pointer, which is unknown. So whatever looks like a return address
// counts as one: those that are stale only add to the doubt.
static unsigned registers_used_above(struct sleepers *sleepers, struct space *space,
                                     const GArray *areas, uint64_t at, uint64_t end)
{
    unsigned used = 0;
    for (; at < end && used != ALL_REGISTERS; at += sizeof at) {
        uint64_t word = space_word(space, at, end);
        const struct code_file *file = file_at(sleepers, word);
        const struct area *area = areas_find(areas, word);
        // Of a file's segments, only those with data are areas.
        bool may_be_code = area ? area->executable : file && !file->is_runtime;
        if (may_be_code && follows_call(space, word))
            used |= registers_used(sleepers, file, word);
    }
    return used;
}

unsigned sleepers_inspect(struct sleepers *sleepers, struct space *space, const GArray *areas,
                          const struct thread *thread)
{
    const struct area *stack = thread->counter ? areas_find(areas, thread->stack) : NULL;
    if (!stack || (stack->kind != AREA_STACK && stack->kind != AREA_MAIN_STACK) ||
        stack->end - thread->stack > MAX_STACK_BYTES)
        return PRESERVED_REGISTERS;
    uint64_t counter = thread->counter;
    uint64_t at = thread->stack;
    unsigned in_memory = 0;
    const struct code_file *file = NULL;
    for (int depth = 0; (file = file_at(sleepers, counter)) && file->is_runtime; depth++) {
        struct frame_shape shape;
        if (depth == MAX_RUNTIME_FRAMES || !read_shape(sleepers, file, counter, &shape) ||
            shape.base != DWARF_RSP || shape.bytes > stack->end - at)
            return PRESERVED_REGISTERS;
        in_memory |= shape.saved;
        at += shape.bytes;
        counter = space_word(space, at - sizeof counter, stack->end);
    }
    unsigned used = registers_used(sleepers, file, counter) |
                    registers_used_above(sleepers, space, areas, at, stack->end);
    return (unsigned)__builtin_popcount(used & ~in_memory);
}

bool sleepers_may_hold(const struct sleepers *sleepers, uint32_t site)
{
    void *call = g_hash_table_lookup(sleepers->subject->libc_calls, GUINT_TO_POINTER(site));
    return call && g_hash_table_contains(sleepers->calls, call);
}
