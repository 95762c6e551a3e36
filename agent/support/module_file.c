#include "support/module_file.h"

#include "ledger/build_id.h"
#include "support/proc.h"

#include <fcntl.h>

enum { MAX_NOTE_BYTES = 1 << 20 };

char *build_id_text(const uint8_t *bytes, ssize_t count)
{
    if (count <= 0)
        return NULL;
    GString *text = g_string_new(NULL);
    for (ssize_t i = 0; i < count; i++)
        g_string_append_printf(text, "%02x", bytes[i]);
    return g_string_free(text, false);
}

bool build_id_can_be_fetched(void)
{
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    return servers && servers[strspn(servers, " ")];
}

char *module_file_build_id(int descriptor)
{
    Elf64_Ehdr header;
    if (pread(descriptor, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return NULL;
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        off_t place = (off_t)(header.e_phoff + i * sizeof segment);
        if (pread(descriptor, &segment, sizeof segment, place) != sizeof segment)
            return NULL;
        if (segment.p_type != PT_NOTE)
            continue;
        size_t wanted = MIN(segment.p_filesz, MAX_NOTE_BYTES);
        g_autofree uint8_t *notes = g_malloc(wanted);
        ssize_t bytes = pread(descriptor, notes, wanted, (off_t)segment.p_offset);
        const uint8_t *id = NULL;
        size_t count = bytes > 0 ? build_id_find(notes, bytes, &id) : 0;
        if (count)
            return build_id_text(id, (ssize_t)count);
    }
    return NULL;
}

int module_file_open(const char *path, const char *build_id, char *(*identify)(int descriptor))
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    g_auto(Descriptor) file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    g_autofree char *found = file < 0 ? NULL : identify(file);
    return g_strcmp0(found, build_id) == 0 ? g_steal_fd(&file) : -1;
}

bool module_file_changed(int descriptor, const struct stat *before)
{
    struct stat now;
    return fstat(descriptor, &now) == 0 &&
           (now.st_size != before->st_size ||
            memcmp(&now.st_mtim, &before->st_mtim, sizeof now.st_mtim) != 0);
}
