#include "recorder/symbols/symbol_file.h"

#include "recorder/symbols/debug_files.h"
#include "recorder/symbols/dwarf_index.h"
#include "recorder/symbols/ranges.h"

#include <libiberty/demangle.h>
#include <string.h>
#include <unistd.h>

struct symbol_file {
    Dwfl *session;
    Dwfl_Module *module;
    bool dwarf_is_unread;
    struct dwarf_index *dwarf;
    Dwarf_Addr dwarf_bias;
    GArray *symbols; // Ranges of symbol table indexes.
};

struct symbol_file *symbol_file_open(int descriptor, const char *path, bool read_lines)
{
    Dwfl *session = dwfl_begin(&debug_file_local_callbacks);
    // With a bias of zero, addresses are those of the file.
    Dwfl_Module *module = dwfl_report_elf(session, path, path, descriptor, 0, true);
    if (!module) {
        close(descriptor);
        dwfl_end(session);
        return NULL;
    }
    dwfl_report_end(session, NULL, NULL);
    struct symbol_file file = {session, module, .dwarf_is_unread = read_lines};
    return g_memdup2(&file, sizeof file);
}

void symbol_file_close(struct symbol_file *file)
{
    g_clear_pointer(&file->dwarf, dwarf_index_free);
    g_clear_pointer(&file->symbols, g_array_unref);
    dwfl_end(file->session);
    g_free(file);
}

bool symbol_file_has_lines(struct symbol_file *file)
{
    if (file->dwarf_is_unread) {
        Dwarf *dwarf = dwfl_module_getdwarf(file->module, &file->dwarf_bias);
        file->dwarf = dwarf ? dwarf_index_new(dwarf) : NULL;
        file->dwarf_is_unread = false;
    }
    return file->dwarf != NULL;
}

// NULL for an entry that is neither a function nor a variable.
static const char *table_entry(struct symbol_file *file, int index, GElf_Sym *symbol,
                               GElf_Addr *address)
{
    const char *name =
        dwfl_module_getsym_info(file->module, index, symbol, address, NULL, NULL, NULL);
    int type = name ? GELF_ST_TYPE(symbol->st_info) : STT_NOTYPE;
    return type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_OBJECT ? name : NULL;
}

static void index_symbols(struct symbol_file *file)
{
    file->symbols = ranges_new();
    int count = dwfl_module_getsymtab(file->module);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address = 0;
        if (table_entry(file, i, &symbol, &address) && symbol.st_shndx != SHN_UNDEF)
            ranges_add(file->symbols, address, address + symbol.st_size, GINT_TO_POINTER(i));
    }
    ranges_sort(file->symbols);
}

// Of several names for one function, programs call the exported one with the fewest underscores.
static const char *table_name_at(struct symbol_file *file, uint64_t address)
{
    if (!file->symbols)
        index_symbols(file);
    const struct range *last = ranges_find(file->symbols, address);
    const struct range *all = (const struct range *)file->symbols->data;
    const char *best = NULL;
    size_t best_oddity = SIZE_MAX;
    for (ptrdiff_t i = last ? last - all : -1; i >= 0 && all[i].start == last->start; i--) {
        GElf_Sym symbol;
        GElf_Addr start = 0;
        const char *name = table_entry(file, GPOINTER_TO_INT(all[i].value), &symbol, &start);
        if (!name || !*name || all[i].end <= address)
            continue;
        size_t oddity = (GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? 1 << 24 : 0) +
                        (strspn(name, "_") << 16) + strcspn(name, "@");
        if (oddity < best_oddity) {
            best = name;
            best_oddity = oddity;
        }
    }
    return best;
}

// Without its symbol version, and without the suffix that a compiler gives a function's clones.
static char *readable_name(const char *name)
{
    static const char *const suffixes[] = {"@",      ".cold",      ".constprop.", ".isra.",
                                           ".part.", ".lto_priv.", ".llvm.",      ".localalias"};
    if (!name)
        return NULL;
    g_autofree char *plain = g_strdup(name);
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        char *suffix = strstr(plain, suffixes[i]);
        if (suffix && suffix != plain)
            *suffix = '\0';
    }
    g_autofree char *demangled =
        *plain == '_' ? cplus_demangle(plain, DMGL_AUTO | DMGL_ANSI) : NULL;
    return g_utf8_make_valid(demangled ? demangled : plain, -1);
}

char *symbol_file_name_at(struct symbol_file *file, uint64_t address)
{
    return readable_name(table_name_at(file, address));
}

static char *source_path(const struct dwarf_place *place)
{
    if (!place->file || place->line <= 0)
        return NULL;
    g_autofree char *full = NULL;
    if (place->directory && g_path_is_absolute(place->directory))
        full = g_canonicalize_filename(place->file, place->directory);
    return g_utf8_make_valid(full ? full : place->file, -1);
}

static void clear_symbol(void *symbol)
{
    g_free(((struct symbol *)symbol)->function);
    g_free(((struct symbol *)symbol)->file);
}

GArray *symbol_file_lookup(struct symbol_file *file, uint64_t address)
{
    g_autoptr(GArray) places = g_array_new(false, true, sizeof(struct dwarf_place));
    if (symbol_file_has_lines(file))
        dwarf_index_lookup(file->dwarf, address - file->dwarf_bias, places);
    if (places->len == 0)
        g_array_set_size(places, 1);
    struct dwarf_place *outermost = &g_array_index(places, struct dwarf_place, places->len - 1);
    const char *table_name =
        outermost->is_qualified && outermost->name ? NULL : table_name_at(file, address);
    if (table_name)
        outermost->name = table_name;

    GArray *symbols = g_array_new(false, false, sizeof(struct symbol));
    g_array_set_clear_func(symbols, clear_symbol);
    for (guint i = 0; i < places->len; i++) {
        const struct dwarf_place *place = &g_array_index(places, struct dwarf_place, i);
        struct symbol symbol = {readable_name(place->name), source_path(place),
                                MAX(place->line, 0)};
        if (symbol.function || symbol.file)
            g_array_append_val(symbols, symbol);
    }
    return symbols;
}

static bool has_entry(struct symbol_file *file, const char *name, size_t bytes, bool defined)
{
    int count = dwfl_module_getsymtab(file->module);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address = 0;
        const char *found = table_entry(file, i, &symbol, &address);
        if (found && (symbol.st_shndx != SHN_UNDEF) == defined && strncmp(found, name, bytes) == 0)
            return true;
    }
    return false;
}

bool symbol_file_defines(struct symbol_file *file, const char *name)
{
    return has_entry(file, name, strlen(name) + 1, true);
}

bool symbol_file_imports(struct symbol_file *file, const char *prefix)
{
    return has_entry(file, prefix, strlen(prefix), false);
}

bool symbol_file_mentions(struct symbol_file *file, const char *text)
{
    GElf_Addr bias = 0;
    Elf *elf = dwfl_module_getelf(file->module, &bias);
    size_t names = 0;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return false;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) ||
            g_strcmp0(elf_strptr(elf, names, header.sh_name), ".rodata") != 0)
            continue;
        const Elf_Data *data = elf_rawdata(section, NULL);
        return data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text));
    }
    return false;
}
