#include "symboliser/debug_sections.h"

#include <elfutils/libdwelf.h>
#include <glib.h>
#include <string.h>

// What follows .debug_ or .zdebug_, or NULL for any other section.
static const char *short_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
    size_t names = 0;
    if (elf_getshdrstrndx(elf, &names) != 0 || !gelf_getshdr(section, header) ||
        header->sh_type == SHT_NOBITS)
        return NULL;
    const char *name = elf_strptr(elf, names, header->sh_name);
    return name && (g_str_has_prefix(name, ".debug_") || g_str_has_prefix(name, ".zdebug_"))
               ? strchr(name, '_') + 1
               : NULL;
}

Elf_Scn *debug_sections_find(Elf *elf, const char *name)
{
    GElf_Shdr header;
    Elf_Scn *section = NULL;
    do
        section = elf_nextscn(elf, section);
    while (section && g_strcmp0(short_name(elf, section, &header), name) != 0);
    return section;
}

static uint64_t inflated_bytes(Elf_Scn *section, const GElf_Shdr *header)
{
    GElf_Chdr compression;
    if (header->sh_flags & SHF_COMPRESSED)
        return gelf_getchdr(section, &compression) ? compression.ch_size : 0;
    ssize_t bytes = dwelf_scn_gnu_compressed_size(section);
    return MAX(bytes, 0);
}

int64_t debug_sections_trim(Elf *elf)
{
    static const char *const needed[] = {"info", "abbrev", "line",     "line_str",    "str",
                                         "addr", "ranges", "rnglists", "str_offsets", NULL};
    uint64_t total = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        const char *name = short_name(elf, section, &header);
        if (name && g_strv_contains(needed, name)) {
            uint64_t bytes = inflated_bytes(section, &header);
            total += MIN(bytes, UINT64_C(1) << 40);
        } else if (name) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
    return (int64_t)total;
}
