#include "planner/object.h"

#include "symboliser/debug_files.h"

#include <fnmatch.h>
#include <string.h>

struct symbol_row {
    struct name name;
    uint64_t address;
    uint64_t bytes;
};

static Elf_Scn *find_section(Elf *elf, unsigned type)
{
    GElf_Shdr header;
    Elf_Scn *section = NULL;
    while (elf && (section = elf_nextscn(elf, section)) &&
           !(gelf_getshdr(section, &header) && header.sh_type == type)) {
    }
    return section;
}

// What link-time optimisation calls its output. GCC's may also have no name.
static bool is_merged_file(const char *text)
{
    return g_str_equal(text, "<artificial>") || g_str_equal(text, "ld-temp.o") ||
           strstr(text, ".ltrans");
}

// mold makes every symbol local that is not exported, so that this no longer tells anything.
static void doubt_locality(GArray *rows)
{
    bool all_are_local = false;
    struct symbol_row *first = (void *)rows->data;
    for (const struct symbol_row *row = first; row < first + rows->len; row++)
        all_are_local |= row->name.is_local && g_str_equal(row->name.text, "_start");
    for (struct symbol_row *row = first; all_are_local && row < first + rows->len; row++)
        row->name.is_private &= row->name.is_merged;
}

static int by_address(const void *one, const void *other)
{
    uint64_t first = ((const struct symbol_row *)one)->address;
    uint64_t second = ((const struct symbol_row *)other)->address;
    return (first > second) - (first < second);
}

static GArray *read_symbols(Elf *elf, Elf_Scn *table)
{
    GArray *rows = g_array_new(false, false, sizeof(struct symbol_row));
    GElf_Shdr header;
    Elf_Data *data = table && gelf_getshdr(table, &header) ? elf_getdata(table, NULL) : NULL;
    int last_file = 0;
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++)
        last_file = GELF_ST_TYPE(symbol.st_info) == STT_FILE ? i : last_file;
    bool in_file = false;
    bool in_merged_file = false;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        unsigned type = GELF_ST_TYPE(symbol.st_info);
        const char *text = elf_strptr(elf, header.sh_link, symbol.st_name);
        if (text && type == STT_FILE) {
            // GNU ld puts the symbols that it has made local after a last one with no name.
            in_file = *text || i != last_file;
            in_merged_file = *text ? is_merged_file(text) : in_file;
        }
        if (!text || type != STT_FUNC || symbol.st_shndx == SHN_UNDEF)
            continue;
        bool is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
        bool is_static = is_local && in_file && GELF_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT;
        bool is_merged =
            (is_static && in_merged_file) || strstr(text, ".lto_priv") || strstr(text, ".llvm.");
        struct symbol_row row = {
            {text, is_local, is_static, is_merged}, symbol.st_value, symbol.st_size};
        g_array_append_val(rows, row);
    }
    doubt_locality(rows);
    g_array_sort(rows, by_address);
    return rows;
}

static struct function *add_function(struct object *object, uint64_t start, uint64_t end)
{
    struct function *function = g_new0(struct function, 1);
    function->code = object_bytes_at(object, start);
    function->code.count = MIN(function->code.count, end - start);
    function->index = object->functions->len;
    g_ptr_array_add(object->functions, function);
    return function;
}

static void add_name(struct object *object, struct function *function, struct name name)
{
    name.function = function;
    name.alias = function->names;
    name.namesake = object_find(object, name.text);
    g_array_append_val(object->names, name);
    function->names = &g_array_index(object->names, struct name, object->names->len - 1);
    g_hash_table_insert(object->by_text, (char *)name.text, function->names);
}

static void divide_section(struct object *object, const GArray *rows, uint64_t start, uint64_t end)
{
    enum { MAX_PADDING_BYTES = 64 };
    const struct symbol_row *row = (const void *)rows->data;
    const struct symbol_row *last = row + rows->len;
    while (row < last && row->address < start)
        row++;
    for (uint64_t at = start; at < end;) {
        const struct symbol_row *first = row;
        uint64_t bytes = 0;
        for (; row < last && row->address == at; row++)
            bytes = MAX(bytes, row->bytes);
        uint64_t next = row < last ? MIN(row->address, end) : end;
        if (bytes && next - at > bytes && next - at - bytes >= MAX_PADDING_BYTES)
            next = at + bytes;
        struct function *function = add_function(object, at, next);
        for (; first < row; first++)
            add_name(object, function, first->name);
        at = next;
    }
}

struct object *object_open(int descriptor, const char *path)
{
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    if (elf_kind(elf) != ELF_K_ELF)
        return NULL;
    struct object *object = g_new0(struct object, 1);
    int debug_file = debug_file_open(elf, path);
    object->elf = elf;
    object->debug = debug_file < 0 ? elf : elf_begin(debug_file, ELF_C_READ_MMAP, NULL);
    object->named = find_section(object->debug, SHT_SYMTAB) ? object->debug : elf;
    object->has_symbols = find_section(object->named, SHT_SYMTAB);
    return object;
}

static Elf_Scn *symbol_table(const struct object *object)
{
    return find_section(object->named, object->has_symbols ? SHT_SYMTAB : SHT_DYNSYM);
}

bool object_may_name(const struct object *object, const char *pattern)
{
    GElf_Shdr header;
    Elf_Data *strings = gelf_getshdr(symbol_table(object), &header)
                            ? elf_getdata(elf_getscn(object->named, header.sh_link), NULL)
                            : NULL;
    g_auto(GStrv) pieces = g_strsplit(pattern, "*", -1);
    bool found = strings && strings->d_buf;
    for (char **piece = pieces; found && *piece; piece++)
        found = memmem(strings->d_buf, strings->d_size, *piece, strlen(*piece));
    return found;
}

bool object_read_functions(struct object *object)
{
    Elf *elf = object->elf;
    g_autoptr(GArray) rows = read_symbols(object->named, symbol_table(object));
    object->functions = g_ptr_array_new();
    object->names = g_array_sized_new(false, false, sizeof(struct name), rows->len);
    object->by_text = g_hash_table_new(g_str_hash, g_str_equal);
    uint64_t done = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR &&
            header.sh_addr >= done &&
            header.sh_size <= object_bytes_at(object, header.sh_addr).count)
            divide_section(object, rows, header.sh_addr, done = header.sh_addr + header.sh_size);
    return object->functions->len > 0;
}

struct name *object_find(const struct object *object, const char *text)
{
    return g_hash_table_lookup(object->by_text, text);
}

static int compare_with_function(const void *address, const void *element)
{
    const struct function *function = *(struct function *const *)element;
    uint64_t wanted = *(const uint64_t *)address;
    return wanted < function->code.address
               ? -1
               : wanted - function->code.address >= function->code.count;
}

struct function *object_function_at(const struct object *object, uint64_t address)
{
    const GPtrArray *all = object->functions;
    struct function **found =
        bsearch(&address, all->pdata, all->len, sizeof *found, compare_with_function);
    return found ? *found : NULL;
}

struct arch_code object_bytes_at(const struct object *object, uint64_t address)
{
    size_t file_bytes = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(object->elf, &file_bytes);
    GElf_Phdr segment;
    for (int i = 0; file && gelf_getphdr(object->elf, i, &segment); i++) {
        uint64_t at = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && at < segment.p_filesz && segment.p_offset <= file_bytes &&
            segment.p_filesz <= file_bytes - segment.p_offset)
            return (struct arch_code){file + segment.p_offset + at, segment.p_filesz - at, address};
    }
    return (struct arch_code){.address = address};
}

const char *function_name(const struct function *function)
{
    return function->names ? function->names->text : "code with no name";
}

bool function_is_named(const struct function *function, const char *const *patterns)
{
    for (; patterns && *patterns; patterns++)
        for (const struct name *name = function->names; name; name = name->alias)
            if ((**patterns == '*' || **patterns == *name->text) &&
                fnmatch(*patterns, name->text, 0) == 0)
                return true;
    return false;
}

struct name *object_origin_of(const struct object *object, const struct name *name)
{
    const char *dot = strchr(name->text, '.');
    g_autofree char *text = dot ? g_strndup(name->text, dot - name->text) : NULL;
    struct name *origin = text ? object_find(object, text) : NULL;
    return origin && origin->function != name->function ? origin : NULL;
}

bool function_is_cold_part(const struct function *function)
{
    return strstr(function_name(function), ".cold");
}
