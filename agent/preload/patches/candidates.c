#include "preload/patches/candidates.h"

#include "ledger/debug_places.h"
#include "ledger/library_marks.h"
#include "ledger/raw_syscall.h"
#include "preload/base/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

enum { LEAST_CODE_BYTES = 16 << 10, LAST_SECTIONS = 12, WORD_BYTES = 256 };

// Imports that suggest a linked-in library: madvise for allocators, fchmod for SQLite, getaddrinfo
// for network clients, and the rest for ODBC and APR.
static void *visit_import(const char *name, uintptr_t value, void *found)
{
    static const char *const telling[] = {"madvise",   "fchmod", "getaddrinfo",
                                          "lt_dlopen", "dlopen", "apr_thread_cond_timedwait"};
    (void)value;
    for (size_t i = 0; i < COUNT_OF(telling); i++)
        *(bool *)found |= *name == *telling[i] && strcmp(name, telling[i]) == 0;
    return NULL;
}

bool candidate_may_hold_library(const struct image *program)
{
    size_t code_bytes = 0;
    for (size_t i = 0; i < program->segment_count; i++)
        if (program->segments[i].p_type == PT_LOAD && program->segments[i].p_flags & PF_X)
            code_bytes += program->segments[i].p_memsz;
    bool found = false;
    if (code_bytes >= LEAST_CODE_BYTES)
        image_rebind_imports(program, visit_import, &found);
    return found;
}

static bool read_at(int file, void *place, size_t bytes, uint64_t offset)
{
    return raw_syscall(SYS_pread64, file, place, bytes, offset) == (long)bytes;
}

static bool exists(const char *path)
{
    return raw_syscall(SYS_faccessat, AT_FDCWD, path, F_OK) == 0;
}

static char scratch[PATH_MAX]; // The loader's lock is held.

static bool has_installed_debug_file(const struct image *image)
{
    const uint8_t *id = NULL;
    size_t bytes = image_build_id(image, &id);
    if (bytes < 2 || bytes > WORD_BYTES)
        return false;
    char *end = stpcpy(scratch, DEBUG_ROOT "/.build-id/");
    for (size_t i = 0; i < bytes; i++) {
        *end++ = "0123456789abcdef"[id[i] >> 4];
        *end++ = "0123456789abcdef"[id[i] & 15];
        end = stpcpy(end, i ? "" : "/");
    }
    stpcpy(end, ".debug");
    return exists(scratch);
}

static bool has_linked_debug_file(int file, const Elf64_Shdr *section, const char *path)
{
    char link[WORD_BYTES] = "";
    const char *slash = strrchr(path, '/');
    if (!slash || section->sh_size >= sizeof link ||
        strlen(path) + 2UL * WORD_BYTES > sizeof scratch ||
        !read_at(file, link, section->sh_size, section->sh_offset))
        return false;
    static const char *const places[][2] = DEBUG_LINK_PLACES;
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *end = mempcpy(stpcpy(scratch, places[i][0]), path, (size_t)(slash - path));
        stpcpy(stpcpy(end, places[i][1]), link);
        if (strcmp(scratch, path) != 0 && exists(scratch))
            return true;
    }
    return false;
}

// Searching a short table of names is quicker than starting a planner.
static bool may_have_marks(int file, const Elf64_Ehdr *header, const Elf64_Shdr *symbols)
{
    enum { MOST_BYTES = 1 << 20 };
    static const char *const marks[] = {ALL_MARKS};
    Elf64_Shdr names = {0};
    read_at(file, &names, sizeof names, header->e_shoff + symbols->sh_link * sizeof names);
    char *text = names.sh_size <= MOST_BYTES ? memory_map(names.sh_size) : NULL;
    if (!text)
        return true;
    bool found = !read_at(file, text, names.sh_size, names.sh_offset);
    for (size_t i = 0; !found && i < COUNT_OF(marks); i++) {
        const char *stem = marks[i] + strspn(marks[i], "*");
        found = memmem(text, names.sh_size, stem, strcspn(stem, "*"));
    }
    raw_syscall(SYS_munmap, text, names.sh_size);
    return found;
}

// Both sections are among the last, since they are not loaded.
bool candidate_has_symbols(const struct image *image, int file, const char *path, bool any)
{
    Elf64_Ehdr header = {0};
    Elf64_Shdr names = {0};
    Elf64_Shdr sections[LAST_SECTIONS] = {0};
    if (!read_at(file, &header, sizeof header, 0))
        return false;
    size_t count = header.e_shnum < LAST_SECTIONS ? header.e_shnum : LAST_SECTIONS;
    read_at(file, sections, count * sizeof names,
            header.e_shoff + (header.e_shnum - count) * sizeof names);
    read_at(file, &names, sizeof names, header.e_shoff + header.e_shstrndx * sizeof names);
    for (const Elf64_Shdr *section = sections; section < sections + count; section++) {
        char name[sizeof ".gnu_debuglink"] = "";
        if ((section->sh_type == SHT_SYMTAB && (any || may_have_marks(file, &header, section))) ||
            (section->sh_type == SHT_PROGBITS && !(section->sh_flags & SHF_ALLOC) &&
             read_at(file, name, sizeof name, names.sh_offset + section->sh_name) &&
             memcmp(name, ".gnu_debuglink", sizeof name) == 0 &&
             has_linked_debug_file(file, section, path)))
            return true;
    }
    return has_installed_debug_file(image);
}

bool candidate_is_followed(const struct image *image, const char *name, const char *follow)
{
    static const char separators[] = " \t\r\n,;/()*#";
    bool is_file_name = false;
    while (*(follow += strspn(follow, separators))) {
        char word[WORD_BYTES] = "";
        size_t bytes = strcspn(follow, separators);
        memcpy(word, follow, bytes < sizeof word ? bytes : 0);
        if (is_file_name ? strncmp(name, follow, bytes) == 0
                         : image_find_function(image->map, word) != NULL)
            return true;
        is_file_name = bytes == 2 && (word[0] | 0x20) == 'i' && (word[1] | 0x20) == 'n';
        follow += bytes;
    }
    return false;
}
