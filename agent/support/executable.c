#include "support/executable.h"

#include "support/proc.h"

#include <fcntl.h>
#include <gelf.h>

static bool has_loader(Elf *elf)
{
    size_t count = 0;
    GElf_Phdr segment;
    elf_getphdrnum(elf, &count);
    for (size_t i = 0; i < count; i++)
        if (gelf_getphdr(elf, (int)i, &segment) && segment.p_type == PT_INTERP)
            return true;
    return false;
}

// Stripping leaves these.
static bool has_go_section(Elf *elf)
{
    static const char *const names[] = {".go.buildinfo", ".note.go.buildid", ".gopclntab", NULL};
    size_t strings = 0;
    GElf_Shdr header;
    elf_getshdrstrndx(elf, &strings);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            g_strv_contains(names, elf_strptr(elf, strings, header.sh_name) ?: ""))
            return true;
    return false;
}

struct executable executable_examine(int descriptor)
{
    elf_version(EV_CURRENT);
    Elf *elf = descriptor >= 0 ? elf_begin(descriptor, ELF_C_READ, NULL) : NULL;
    struct executable found = {0};
    if (elf_kind(elf) == ELF_K_ELF)
        found = (struct executable){!has_loader(elf), gelf_getclass(elf) != ELFCLASS64,
                                    has_go_section(elf)};
    elf_end(elf);
    return found;
}

struct executable executable_of(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", pid);
    g_auto(Descriptor) file = open(path, O_RDONLY | O_CLOEXEC);
    return executable_examine(file);
}
