#include "symboliser/debug_files.h"

#include "ledger/debug_places.h"
#include "support/module_file.h"
#include "support/proc.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <zlib.h>

char *elf_build_id(int descriptor)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    const void *bytes = NULL;
    ssize_t count = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    char *build_id = build_id_text(bytes, count);
    elf_end(elf);
    return build_id;
}

int elf_open_matching(const char *path, const char *build_id)
{
    return module_file_open(path, build_id, elf_build_id);
}

int debug_file_open_installed(const char *build_id)
{
    if (strlen(build_id) <= 2)
        return -1;
    g_autofree char *path =
        g_strdup_printf(DEBUG_ROOT "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
    return elf_open_matching(path, build_id);
}

static bool has_checksum(int descriptor, GElf_Word checksum)
{
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(descriptor, false, NULL);
    return file && crc32_z(0, (const Bytef *)g_mapped_file_get_contents(file),
                           g_mapped_file_get_length(file)) == checksum;
}

int debug_file_open(Elf *module, const char *path)
{
    const void *bytes = NULL;
    ssize_t count = dwelf_elf_gnu_build_id(module, &bytes);
    g_autofree char *build_id = build_id_text(bytes, count);
    int installed = build_id ? debug_file_open_installed(build_id) : -1;
    GElf_Word checksum = 0;
    const char *link = dwelf_elf_gnu_debuglink(module, &checksum);
    if (installed >= 0 || !link)
        return installed;
    g_autofree char *folder = g_path_get_dirname(path);
    static const char *const places[][2] = DEBUG_LINK_PLACES;
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *candidate = g_strconcat(places[i][0], folder, places[i][1], link, NULL);
        g_auto(Descriptor) file =
            strcmp(candidate, path) ? elf_open_matching(candidate, build_id) : -1;
        if (file >= 0 && (build_id || has_checksum(file, checksum)))
            return g_steal_fd(&file);
    }
    return -1;
}

// libdwfl loads the debuginfod client, and all that it needs, only when it is first used.
int debug_file_fetch(const char *build_id)
{
    unsigned char bytes[64];
    size_t count = MIN(strlen(build_id) / 2, sizeof bytes);
    for (size_t i = 0; i < count; i++)
        bytes[i] =
            g_ascii_xdigit_value(build_id[2 * i]) * 16 + g_ascii_xdigit_value(build_id[2 * i + 1]);
    static const Dwfl_Callbacks none;
    Dwfl *session = dwfl_begin(&none);
    Dwfl_Module *module = dwfl_report_module(session, build_id, 0, 1);
    g_autofree char *path = NULL;
    g_auto(Descriptor) file = -1;
    if (dwfl_module_report_build_id(module, bytes, count, 0) == 0)
        file = dwfl_standard_find_debuginfo(module, NULL, build_id, 0, NULL, NULL, 0, &path);
    dwfl_end(session);
    g_autofree char *found = file < 0 ? NULL : elf_build_id(file);
    return g_strcmp0(found, build_id) == 0 ? g_steal_fd(&file) : -1;
}
