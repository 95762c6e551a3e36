// Does the loader's work, which the loader later does again. Until then this calls only what
// itself uses no import.
#include "preload/loader/relocation.h"

#include "preload/base/memory.h"
#include "preload/loader/image.h"
#include "preload/thread/thread.h"

INTERNAL const Elf64_Ehdr __ehdr_start;

static const volatile void *volatile own_address = &own_address;

// This is the first thread, so the auxiliary vector lies further up its stack. The three entries
// that describe the program's segments always come in a row.
static const uint64_t *find_auxiliary_entries(void)
{
    const uint64_t *word = __builtin_frame_address(0);
    while (word[0] != AT_PHDR || word[2] != AT_PHENT || word[3] != sizeof(Elf64_Phdr) ||
           word[4] != AT_PHNUM)
        word++;
    return word;
}

static const Elf64_Phdr *first_of(const Elf64_Phdr *segment, uint32_t type)
{
    while (segment->p_type != type)
        segment++;
    return segment;
}

static uintptr_t address_in(const struct link_map *map, const char *name)
{
    const Elf64_Sym *symbol = image_find_symbol(map, name, NULL);
    return symbol ? (uintptr_t)image_function_address(map, symbol) : 0;
}

static const Elf64_Phdr *segments_of(const Elf64_Ehdr *header)
{
    return (const void *)((const char *)header + header->e_phoff);
}

static const struct r_debug *ask_loader_for_objects(const uint64_t *auxiliary)
{
    while (auxiliary[0] != AT_BASE)
        auxiliary += 2;
    struct link_map loader = {.l_addr = auxiliary[1]};
    const Elf64_Phdr *segments = segments_of((const void *)loader.l_addr);
    loader.l_ld = (void *)(loader.l_addr + first_of(segments, PT_DYNAMIC)->p_vaddr);
    return (const void *)address_in(&loader, "_r_debug");
}

// The loader leaves it for debuggers, except in a program that is linked as a library.
static const struct r_debug *find_list_of_objects(void)
{
    const uint64_t *auxiliary = find_auxiliary_entries();
    const Elf64_Phdr *segments = (const void *)auxiliary[1];
    uintptr_t bias = (uintptr_t)segments - first_of(segments, PT_PHDR)->p_vaddr;
    const Elf64_Dyn *entry = (const void *)(bias + first_of(segments, PT_DYNAMIC)->p_vaddr);
    while (entry->d_tag != DT_DEBUG && entry->d_tag != DT_NULL)
        entry++;
    return entry->d_tag == DT_DEBUG ? (const void *)entry->d_un.d_ptr
                                    : ask_loader_for_objects(auxiliary);
}

struct sources {
    const struct link_map *agent;
    const struct link_map *loader;
    const struct link_map *libc;
    uintptr_t locals; // Stands in for thread-local storage, as an offset from the thread pointer.
};

static void relocate(const Elf64_Rela *relocation, const char *name, void *context)
{
    const struct sources *sources = context;
    uintptr_t value = 0;
    if (ELF64_R_TYPE(relocation->r_info) == ARCH_RELOCATION_TLS)
        value = sources->locals;
    else if (!*name)
        value = sources->agent->l_addr;
    else if (!(value = address_in(sources->libc, name)))
        value = address_in(sources->loader, name);
    *(uintptr_t *)(sources->agent->l_addr + relocation->r_offset) =
        value + (uintptr_t)relocation->r_addend;
}

static __attribute__((noinline, cold)) void relocate_agent(void)
{
    const struct r_debug *objects = find_list_of_objects();
    struct sources sources = {0};
    for (const struct link_map *map = objects->r_map; map; map = map->l_next) {
        if (map->l_addr == (uintptr_t)&__ehdr_start)
            sources.agent = map;
        else if (map->l_addr == objects->r_ldbase)
            sources.loader = map;
        else if (image_find_function(map, "gnu_get_libc_version"))
            sources.libc = map;
    }
    const Elf64_Phdr *segments = segments_of(&__ehdr_start);
    sources.locals = (uintptr_t)memory_map(first_of(segments, PT_TLS)->p_memsz) -
                     (uintptr_t)__builtin_thread_pointer();
    image_visit_relocations(sources.agent, relocate, &sources);
    thread_mute();
}

void relocation_ensure(void)
{
    if (unlikely(own_address != &own_address))
        relocate_agent();
}
