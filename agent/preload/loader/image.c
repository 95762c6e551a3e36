#include "preload/loader/image.h"

#include "ledger/build_id.h"
#include "ledger/raw_syscall.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

enum { VERSION_HIDDEN = 0x8000 };

static const struct link_map *object_at(void *address)
{
    struct dl_find_object found;
    return _dl_find_object(address, &found) == 0 ? found.dlfo_link_map : NULL;
}

const struct link_map *image_of_agent(void)
{
    static const struct link_map *agent;
    return agent ? agent : (agent = object_at(&agent));
}

// Nobody interposes that function.
const struct link_map *image_of_libc(void)
{
    return object_at((void *)gnu_get_libc_version);
}

const struct link_map *image_of_program(void)
{
    const struct link_map *map = image_of_agent();
    while (map->l_prev)
        map = map->l_prev;
    return map;
}

// Preloaded objects are listed before the loader itself.
bool image_agent_came_late(void)
{
    const struct link_map *map = image_of_agent();
    while (map && map->l_addr != _r_debug.r_ldbase)
        map = map->l_prev;
    return map && map->l_addr;
}

bool image_open(const struct link_map *map, struct image *image)
{
    *image = (struct image){.map = map, .start = UINTPTR_MAX};
    struct dl_find_object found;
    if (!map->l_ld || _dl_find_object(map->l_ld, &found) != 0)
        return false;
    if (map == image_of_program()) {
        // A program with gaps between its segments is found one segment at a time.
        image->segments = (const void *)getauxval(AT_PHDR);
        image->segment_count = getauxval(AT_PHNUM);
    } else {
        // The loader may have such gaps too, as on arm64, where segments are aligned for the
        // largest pages.
        bool is_loader = map->l_addr && map->l_addr == _r_debug.r_ldbase;
        const Elf64_Ehdr *header = is_loader ? (void *)map->l_addr : found.dlfo_map_start;
        if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0)
            return false;
        image->segments = (const void *)((const char *)header + header->e_phoff);
        image->segment_count = header->e_phnum;
        // Tools that edit libraries move the table out of the first page, and map it elsewhere.
        if (header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) > arch_page_bytes()) {
            int count = dlinfo((void *)map, RTLD_DI_PHDR, &image->segments);
            image->segment_count = count > 0 ? (size_t)count : 0;
        }
    }
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        uintptr_t start = map->l_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && start < image->start)
            image->start = start;
        if (segment->p_type == PT_LOAD && start + segment->p_memsz > image->end)
            image->end = start + segment->p_memsz;
    }
    return image->start < image->end;
}

static uint64_t dynamic_value(const struct link_map *map, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

static uint64_t distance(uint64_t from, uint64_t to)
{
    return from - to < to - from ? from - to : to - from;
}

// The loader relocates these entries, except in a read-only section such as the vDSO's. An object
// may have been linked for any address, below or above the one that it got.
static const void *dynamic_pointer(const struct link_map *map, Elf64_Sxword tag)
{
    uint64_t value = dynamic_value(map, tag);
    uint64_t section = (uintptr_t)map->l_ld;
    bool is_unrelocated = distance(0, map->l_addr) <= UINT32_MAX
                              ? (int64_t)value < (int64_t)map->l_addr
                              : distance(value + map->l_addr, section) < distance(value, section);
    return (const void *)(value && is_unrelocated ? value + map->l_addr : value);
}

// Symbols are looked up before the agent can call libc: see relocation.c.
static bool is_same_name(const char *one, const char *other)
{
    for (; *one && *one == *other; one++)
        other++;
    return *one == *other;
}

// The symbols that may have a name: a run of the table.
struct candidates {
    const Elf64_Sym *next;
    const Elf64_Sym *end;
    const char *strings;
};

static struct candidates candidates_for(const struct link_map *map, const char *name)
{
    const uint32_t *table = dynamic_pointer(map, DT_GNU_HASH);
    uint32_t first = 0;
    uint32_t end = 0;
    if (table && table[0]) {
        uint32_t hash = 5381;
        for (const char *letter = name; *letter; letter++)
            hash = hash * 33 + (unsigned char)*letter;
        const uint32_t *buckets = table + 4 + 2 * (size_t)table[2];
        const uint32_t *chains = buckets + table[0] - table[1];
        first = end = buckets[hash % table[0]];
        while (first && !(chains[end++] & 1)) {
        }
    } else if ((table = dynamic_pointer(map, DT_HASH))) {
        end = table[1];
    }
    if (first == end)
        return (struct candidates){0};
    const Elf64_Sym *symbols = dynamic_pointer(map, DT_SYMTAB);
    return (struct candidates){symbols + first, symbols + end, dynamic_pointer(map, DT_STRTAB)};
}

static const Elf64_Sym *next_definition(struct candidates *candidates, const char *name)
{
    while (candidates->next != candidates->end) {
        const Elf64_Sym *symbol = candidates->next++;
        if (symbol->st_shndx != SHN_UNDEF &&
            is_same_name(candidates->strings + symbol->st_name, name))
            return symbol;
    }
    return NULL;
}

// NULL for a symbol that has no version.
static const char *version_name(const struct link_map *map, unsigned index)
{
    // The loader never relocates this entry.
    uint64_t first = dynamic_value(map, DT_VERDEF);
    const char *entry = (const char *)(map->l_addr + first);
    for (uint64_t left = index > VER_NDX_GLOBAL ? dynamic_value(map, DT_VERDEFNUM) : 0; left;
         left--) {
        const Elf64_Verdef *version = (const void *)entry;
        if (version->vd_ndx == index)
            return (const char *)dynamic_pointer(map, DT_STRTAB) +
                   ((const Elf64_Verdaux *)(entry + version->vd_aux))->vda_name;
        entry += version->vd_next;
    }
    return NULL;
}

const Elf64_Sym *image_find_symbol(const struct link_map *map, const char *name,
                                   const char *version)
{
    struct candidates candidates = candidates_for(map, name);
    for (const Elf64_Sym *symbol = NULL; (symbol = next_definition(&candidates, name));) {
        const Elf64_Versym *versions = dynamic_pointer(map, DT_VERSYM);
        const Elf64_Sym *symbols = dynamic_pointer(map, DT_SYMTAB);
        unsigned index = versions ? versions[symbol - symbols] : VER_NDX_GLOBAL;
        const char *own = version ? version_name(map, index & ~VERSION_HIDDEN) : NULL;
        if (own ? is_same_name(own, version) : !(index & VERSION_HIDDEN))
            return symbol;
    }
    return NULL;
}

const Elf64_Sym *image_find_function(const struct link_map *map, const char *name)
{
    const Elf64_Sym *symbol = image_find_symbol(map, name, NULL);
    unsigned type = symbol ? ELF64_ST_TYPE(symbol->st_info) : STT_NOTYPE;
    return type == STT_FUNC || type == STT_GNU_IFUNC ? symbol : NULL;
}

void *image_function_address(const struct link_map *map, const Elf64_Sym *symbol)
{
    void *address = (void *)(map->l_addr + symbol->st_value);
    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? arch_resolve_ifunc(address) : address;
}

static int protection_at(const struct image *image, uintptr_t page)
{
    int protection = PROT_READ;
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        uintptr_t start = image->map->l_addr + segment->p_vaddr;
        uintptr_t end = start + segment->p_memsz;
        if (page + arch_page_bytes() <= start || page >= end)
            continue;
        if (segment->p_type == PT_GNU_RELRO && page + arch_page_bytes() <= end)
            return PROT_READ;
        if (segment->p_type == PT_LOAD)
            protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

static bool store_word(const struct image *image, const void *word, uintptr_t value)
{
    uintptr_t page = (uintptr_t)word & ~(uintptr_t)(arch_page_bytes() - 1);
    int protection = protection_at(image, page);
    bool read_only = !(protection & PROT_WRITE);
    if ((uintptr_t)word % sizeof value != 0 ||
        (read_only &&
         raw_syscall(SYS_mprotect, page, arch_page_bytes(), protection | PROT_WRITE) != 0))
        return false;
    store_release((_Atomic uintptr_t *)word, value);
    if (read_only)
        raw_syscall(SYS_mprotect, page, arch_page_bytes(), protection);
    return true;
}

bool image_redirect_function(const struct image *image, const char *name, void *replacement)
{
    const Elf64_Sym *chosen = image_find_function(image->map, name);
    if (!chosen || ELF64_ST_TYPE(chosen->st_info) != STT_FUNC)
        return false;
    // A version with code of its own may have another signature.
    Elf64_Addr original = chosen->st_value;
    struct candidates candidates = candidates_for(image->map, name);
    for (const Elf64_Sym *symbol = NULL; (symbol = next_definition(&candidates, name));)
        if (symbol->st_value == original &&
            !store_word(image, &symbol->st_value, (uintptr_t)replacement - image->map->l_addr))
            return false;
    return true;
}

// Most relocations have no name, and linkers put those first.
ALWAYS_INLINE void visit_relocations(const struct link_map *map, bool all,
                                     image_relocation_visitor *visit, void *context)
{
    const Elf64_Sym *symbols = dynamic_pointer(map, DT_SYMTAB);
    const char *strings = dynamic_pointer(map, DT_STRTAB);
    for (int calls = 0; calls < 2; calls++) {
        const Elf64_Rela *table = dynamic_pointer(map, calls ? DT_JMPREL : DT_RELA);
        size_t count = dynamic_value(map, calls ? DT_PLTRELSZ : DT_RELASZ) / sizeof *table;
        for (size_t i = calls || all ? 0 : dynamic_value(map, DT_RELACOUNT); i < count; i++)
            visit(&table[i], strings + symbols[ELF64_R_SYM(table[i].r_info)].st_name, context);
    }
}

void image_visit_relocations(const struct link_map *map, image_relocation_visitor *visit,
                             void *context)
{
    visit_relocations(map, true, visit, context);
}

struct rebinding {
    const struct image *image;
    image_import_visitor *visit;
    void *context;
};

static inline void rebind(const Elf64_Rela *relocation, const char *name, void *context)
{
    const struct rebinding *rebinding = context;
    unsigned type = ELF64_R_TYPE(relocation->r_info);
    if (type != ARCH_RELOCATION_CALL && type != ARCH_RELOCATION_DATA &&
        type != ARCH_RELOCATION_WORD)
        return;
    const void *word = (const void *)(rebinding->image->map->l_addr + relocation->r_offset);
    uintptr_t value = 0;
    memcpy(&value, word, sizeof value);
    void *replacement = rebinding->visit(name, value, rebinding->context);
    if (replacement)
        store_word(rebinding->image, word, (uintptr_t)replacement);
}

void image_rebind_imports(const struct image *image, image_import_visitor *visit, void *context)
{
    visit_relocations(image->map, false, rebind, &(struct rebinding){image, visit, context});
}

size_t image_build_id(const struct image *image, const uint8_t **bytes)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type != PT_NOTE ||
            !image_contains(image, image->map->l_addr + segment->p_vaddr))
            continue;
        const uint8_t *notes = (const void *)(image->map->l_addr + segment->p_vaddr);
        size_t count = build_id_find(notes, segment->p_memsz, bytes);
        if (count)
            return count;
    }
    return 0;
}
