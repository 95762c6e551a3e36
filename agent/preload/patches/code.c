#include "preload/patches/code.h"

#include "ledger/raw_syscall.h"

#include <string.h>
#include <sys/mman.h>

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

static bool is_as_planned(const struct image *image, const struct plan_patch *patch)
{
    for (const Elf64_Phdr *segment = image->segments;
         segment < image->segments + image->segment_count; segment++) {
        uint64_t at = patch->address - image->map->l_addr - segment->p_vaddr;
        if (is_code(segment) && at < segment->p_memsz && patch->count <= segment->p_memsz - at)
            return memcmp((const void *)patch->address, patch->before, patch->count) == 0;
    }
    return false;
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

const char *code_patch(const struct image *image, const struct plan *plan, void *stubs)
{
    for (uint32_t i = 0; i < plan->patch_count; i++)
        if (!is_as_planned(image, &plan->patches[i]))
            return "its code in memory differs from its file, as with a debugger's breakpoint or "
                   "a text relocation";
    write_code(stubs, plan->stubs, plan->patch_count * sizeof *plan->stubs);
    bool allowed = raw_syscall(SYS_mprotect, stubs, PLAN_STUB_BYTES, PROT_READ | PROT_EXEC) == 0 &&
                   set_writable(image, true);
    for (uint32_t i = 0; allowed && i < plan->patch_count; i++)
        write_code((void *)plan->patches[i].address, plan->patches[i].after,
                   plan->patches[i].count);
    set_writable(image, false);
    return allowed ? NULL
                   : "the system forbids changing code, as MemoryDenyWriteExecute and SELinux can";
}

const void *code_find_in_stub(const void *stubs, uint32_t index, const void *target)
{
    const void *const *words =
        (const void *)((const char *)stubs + (size_t)index * ARCH_MAX_STUB_BYTES);
    for (size_t i = 0; i < ARCH_MAX_STUB_BYTES / sizeof *words; i++)
        if (words[i] == target)
            return &words[i];
    return NULL;
}

void code_aim_stub(const void *word, void *target)
{
    uintptr_t page = (uintptr_t)word & ~(arch_page_bytes() - 1);
    if (raw_syscall(SYS_mprotect, page, arch_page_bytes(), PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return;
    store_release((_Atomic(void *) *)word, target);
    raw_syscall(SYS_mprotect, page, arch_page_bytes(), PROT_READ | PROT_EXEC);
}
