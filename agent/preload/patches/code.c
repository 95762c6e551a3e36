#include "preload/patches/code.h"

#include "ledger/raw_syscall.h"
#include "preload/base/memory.h"

#include <string.h>
#include <sys/mman.h>

// Those of one object. A forked child has the same code, and so keeps them.
struct switches {
    struct switches *next;
    uint32_t count;
    struct page_switch {
        struct arch_switch bypass;
        bool is_writable;
    } each[];
};

static struct switches *all_switches;

// Below the object, since the program's heap grows from its end.
void *code_reserve_stubs(const struct image *image)
{
    size_t bytes = align_up(PLAN_STUB_BYTES, arch_page_bytes());
    uintptr_t top = image->start & ~(arch_page_bytes() - 1);
    for (size_t gap = bytes; gap < top && image->end - top + gap < ARCH_JUMP_REACH;
         gap += align_up(gap / 2, bytes)) {
        long stubs = raw_syscall(SYS_mmap, top - gap, bytes, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
        if (stubs > 0)
            return (void *)stubs;
    }
    return NULL;
}

static bool is_code(const Elf64_Phdr *segment)
{
    return segment->p_type == PT_LOAD && segment->p_flags & PF_X && segment->p_flags & PF_R;
}

static const Elf64_Phdr *code_segment_of(const struct image *image, uint64_t address, size_t bytes)
{
    for (const Elf64_Phdr *segment = image->segments;
         segment < image->segments + image->segment_count; segment++) {
        uint64_t at = address - image->map->l_addr - segment->p_vaddr;
        if (is_code(segment) && at < segment->p_memsz && bytes <= segment->p_memsz - at)
            return segment;
    }
    return NULL;
}

static bool is_as_planned(const struct image *image, const struct plan_patch *patch)
{
    const struct arch_patch *made = &patch->made;
    return code_segment_of(image, made->address, made->count) &&
           (!made->relay_address ||
            code_segment_of(image, made->relay_address, sizeof made->relay)) &&
           memcmp((const void *)made->address, patch->before, made->count) == 0;
}

// Code stays executable throughout: a policy that refuses this would also refuse to make it
// executable again. Whole segments change, so that the list of mappings ends up as it was.
static bool set_writable(const struct image *image, bool writable)
{
    bool done = true;
    for (const Elf64_Phdr *segment = image->segments;
         segment < image->segments + image->segment_count; segment++) {
        uintptr_t start = image->map->l_addr + segment->p_vaddr;
        size_t lead = start % arch_page_bytes();
        if (is_code(segment) && !(segment->p_flags & PF_W))
            done &= raw_syscall(SYS_mprotect, start - lead, lead + segment->p_memsz,
                                PROT_READ | PROT_EXEC | (writable ? PROT_WRITE : 0)) == 0;
    }
    return done;
}

static void write_code(void *place, const void *code, size_t bytes)
{
    memcpy(place, code, bytes);
    __builtin___clear_cache(place, (char *)place + bytes);
}

static void write_patch(const struct arch_patch *patch)
{
    if (patch->relay_address)
        write_code((void *)patch->relay_address, patch->relay, sizeof patch->relay);
    write_code((void *)patch->address, patch->bytes, patch->count);
}

static void keep_switches(struct switches *kept, const struct image *image, const struct plan *plan)
{
    *kept = (struct switches){all_switches, plan->patch_count};
    for (uint32_t i = 0; i < plan->patch_count; i++) {
        struct arch_switch bypass = plan->patches[i].made.bypass;
        const Elf64_Phdr *segment = code_segment_of(image, bypass.address, 1);
        kept->each[i] = (struct page_switch){bypass, segment && segment->p_flags & PF_W};
    }
    all_switches = kept;
}

const char *code_patch(const struct image *image, const struct plan *plan, void *stubs)
{
    const struct plan_patch *end = plan->patches + plan->patch_count;
    for (const struct plan_patch *patch = plan->patches; patch < end; patch++) {
        if (!is_as_planned(image, patch))
            return "its code in memory differs from its file, as with a debugger's breakpoint or "
                   "a text relocation";
        write_code((void *)patch->made.stub_address, patch->made.stub, sizeof patch->made.stub);
    }
    struct switches *kept =
        memory_take_inherited(sizeof *kept + plan->patch_count * sizeof *kept->each);
    if (!kept)
        return "the agent ran out of memory";
    bool allowed = raw_syscall(SYS_mprotect, stubs, PLAN_STUB_BYTES, PROT_READ | PROT_EXEC) == 0 &&
                   set_writable(image, true);
    for (const struct plan_patch *patch = plan->patches; allowed && patch < end; patch++)
        write_patch(&patch->made);
    set_writable(image, false);
    if (!allowed)
        return "the system forbids changing code, as MemoryDenyWriteExecute and SELinux can";
    keep_switches(kept, image, plan);
    return NULL;
}

// A debugger's breakpoint on the switch keeps it as it is: the debugger will put back what it saw.
static bool flip(const struct page_switch *each, bool on)
{
    const struct arch_switch *bypass = &each->bypass;
    _Atomic uint64_t *word = (void *)bypass->address;
    uint64_t wanted = on ? bypass->on : bypass->off;
    uint64_t now = load_relaxed(word);
    if ((now & bypass->mask) != (on ? bypass->off : bypass->on))
        return (now & bypass->mask) == wanted;
    uintptr_t page = bypass->address & ~(arch_page_bytes() - 1);
    if (raw_syscall(SYS_mprotect, page, arch_page_bytes(), PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return false;
    bool done = atomic_compare_exchange_strong(word, &now, (now & ~bypass->mask) | wanted);
    __builtin___clear_cache((char *)word, (char *)(word + 1));
    if (!each->is_writable)
        raw_syscall(SYS_mprotect, page, arch_page_bytes(), PROT_READ | PROT_EXEC);
    return done;
}

bool code_switch(bool on)
{
    bool done = true;
    for (const struct switches *kept = all_switches; kept; kept = kept->next)
        for (uint32_t i = 0; i < kept->count; i++)
            done &= flip(&kept->each[i], on);
    return done;
}
