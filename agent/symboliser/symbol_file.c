#include "symboliser/symbol_file.h"

#include "support/module_file.h"
#include "support/ranges.h"
#include "symboliser/debug_files.h"
#include "symboliser/debug_sections.h"
#include "symboliser/dwarf_index.h"

#include <fcntl.h>
#include <libiberty/demangle.h>
#include <string.h>
#include <unistd.h>

struct symbol_file {
    char *path;
    int descriptor;
    Dwfl *session; // For the symbol tables.
    Dwfl_Module *module;
    GArray *symbols; // Ranges of symbol table indexes.

    bool debug_file_sought;
    int debug_file; // Or -1.
    struct stat debug_file_was;

    Elf *debug_elf; // The module or its debug file, mapped again for libdw to change.
    bool lines_sought;
    Dwarf *debug_info;
    struct dwarf_index *dwarf;
};

static Elf *module_elf(const struct symbol_file *file)
{
    GElf_Addr bias = 0;
    return dwfl_module_getelf(file->module, &bias);
}

static int debug_file_of(struct symbol_file *file)
{
    if (!file->debug_file_sought) {
        file->debug_file_sought = true;
        file->debug_file = debug_file_open(module_elf(file), file->path);
        fstat(file->debug_file, &file->debug_file_was);
    }
    return file->debug_file;
}

static int lend_debug_file(Dwfl_Module *module G_GNUC_UNUSED, void **file,
                           const char *name G_GNUC_UNUSED, Dwarf_Addr base G_GNUC_UNUSED,
                           const char *path G_GNUC_UNUSED, const char *link G_GNUC_UNUSED,
                           GElf_Word checksum G_GNUC_UNUSED, char **found_path G_GNUC_UNUSED)
{
    return fcntl(debug_file_of(*file), F_DUPFD_CLOEXEC, 0);
}

struct symbol_file *symbol_file_open(int descriptor, const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = lend_debug_file};
    struct symbol_file *file = g_new(struct symbol_file, 1);
    *file =
        (struct symbol_file){g_strdup(path), descriptor, dwfl_begin(&callbacks), .debug_file = -1};
    int lent = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    // With a bias of zero, addresses are those of the file.
    if (lent >= 0)
        file->module = dwfl_report_elf(file->session, path, path, lent, 0, true);
    if (!file->module) {
        close(lent);
        symbol_file_close(file);
        return NULL;
    }
    dwfl_report_end(file->session, NULL, NULL);
    void **context = NULL;
    dwfl_module_info(file->module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
    *context = file;
    return file;
}

void symbol_file_close(struct symbol_file *file)
{
    g_clear_pointer(&file->dwarf, dwarf_index_free);
    g_clear_pointer(&file->symbols, g_array_unref);
    dwarf_end(file->debug_info);
    elf_end(file->debug_elf);
    dwfl_end(file->session);
    close(file->debug_file);
    close(file->descriptor);
    g_free(file->path);
    g_free(file);
}

bool symbol_file_changed(const struct symbol_file *file)
{
    return file->debug_file >= 0 && module_file_changed(file->debug_file, &file->debug_file_was);
}

int64_t symbol_file_bytes_for_lines(struct symbol_file *file)
{
    if (file->lines_sought)
        return 0;
    dwfl_module_getsymtab(file->module); // So that every file is mapped by now.
    int source =
        debug_sections_find(module_elf(file), "info") ? file->descriptor : debug_file_of(file);
    if (!file->debug_elf && source >= 0)
        file->debug_elf = elf_begin(source, ELF_C_READ_MMAP_PRIVATE, NULL);
    return file->debug_elf ? debug_sections_trim(file->debug_elf) : 0;
}

bool symbol_file_read_lines(struct symbol_file *file)
{
    if (!file->lines_sought) {
        symbol_file_bytes_for_lines(file);
        if (file->debug_elf)
            file->debug_info = dwarf_begin_elf(file->debug_elf, DWARF_C_READ, NULL);
        file->dwarf = file->debug_info ? dwarf_index_new(file->debug_info) : NULL;
        file->lines_sought = true;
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

static const struct range *table_range_at(struct symbol_file *file, uint64_t address)
{
    if (!file->symbols)
        index_symbols(file);
    return ranges_find(file->symbols, address);
}

// Of several names for one function, programs call the exported one with the fewest underscores.
static const char *table_name_at(struct symbol_file *file, uint64_t address)
{
    const struct range *last = table_range_at(file, address);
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
static char *readable_name(const char *name, char **mangled)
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
    if (demangled && mangled)
        *mangled = g_utf8_make_valid(plain, -1);
    return g_utf8_make_valid(demangled ? demangled : plain, -1);
}

char *symbol_file_name_at(struct symbol_file *file, uint64_t address)
{
    return readable_name(table_name_at(file, address), NULL);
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
    g_free(((struct symbol *)symbol)->mangled);
    g_free(((struct symbol *)symbol)->file);
}

GArray *symbol_file_lookup(struct symbol_file *file, uint64_t address)
{
    g_autoptr(GArray) places = g_array_new(false, true, sizeof(struct dwarf_place));
    const struct range *function = table_range_at(file, address);
    if (file->dwarf)
        dwarf_index_lookup(file->dwarf, address, function ? function->start : 0, places);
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
        struct symbol symbol = {.file = source_path(place), .line = MAX(place->line, 0)};
        symbol.function = readable_name(place->name, &symbol.mangled);
        if (symbol.function || symbol.file)
            g_array_append_val(symbols, symbol);
    }
    return symbols;
}

void symbol_file_visit_names(struct symbol_file *file,
                             void (*visit)(const char *name, bool is_defined, void *context),
                             void *context)
{
    int count = dwfl_module_getsymtab(file->module);
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address = 0;
        const char *name = table_entry(file, i, &symbol, &address);
        if (name)
            visit(name, symbol.st_shndx != SHN_UNDEF, context);
    }
}

bool symbol_file_mentions(struct symbol_file *file, const char *text)
{
    Elf *elf = module_elf(file);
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
