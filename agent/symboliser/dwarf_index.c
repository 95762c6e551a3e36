#include "symboliser/dwarf_index.h"

#include "support/ranges.h"
#include "symboliser/dead_lines.h"
#include "symboliser/debug_sections.h"

#include <dwarf.h>
#include <stdbool.h>

enum { MAX_NESTING = 200 };

struct unit {
    Dwarf_Die die;
    Dwarf_Die contents; // Differs from `die` when split into a .dwo file.
    GArray *functions;  // Ranges of Dwarf_Die.
};

struct dwarf_index {
    GArray *units;    // Ranges of struct unit.
    GPtrArray *owned; // What the ranges point to.
    Elf_Data *lines;
};

static void add_ranges(struct dwarf_index *index, GArray *ranges, Dwarf_Die *die, const void *value,
                       size_t value_bytes)
{
    void *copy = NULL;
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        if (!copy)
            g_ptr_array_add(index->owned, copy = g_memdup2(value, value_bytes));
        ranges_add(ranges, start, end, copy);
    }
}

struct dwarf_index *dwarf_index_new(Dwarf *dwarf)
{
    struct dwarf_index *index = g_new0(struct dwarf_index, 1);
    index->units = ranges_new();
    index->owned = g_ptr_array_new_with_free_func(g_free);
    index->lines = elf_getdata(debug_sections_find(dwarf_getelf(dwarf), "line"), NULL);
    struct unit unit = {0};
    uint8_t type = 0;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &unit.die, NULL) == 0;)
        if (type == DW_UT_compile || type == DW_UT_skeleton)
            add_ranges(index, index->units, &unit.die, &unit, sizeof unit);
    ranges_sort(index->units);
    return index;
}

void dwarf_index_free(struct dwarf_index *index)
{
    for (guint i = 0; i < index->units->len; i++) {
        struct unit *unit = g_array_index(index->units, struct range, i).value;
        g_clear_pointer(&unit->functions, g_array_unref);
    }
    g_array_unref(index->units);
    g_ptr_array_unref(index->owned);
    g_free(index);
}

static bool may_hold_functions(Dwarf_Die *die, int tag)
{
    switch (tag) {
    case DW_TAG_subprogram:
        return !dwarf_hasattr(die, DW_AT_declaration);
    case DW_TAG_namespace:
    case DW_TAG_module:
    case DW_TAG_class_type:
    case DW_TAG_structure_type:
    case DW_TAG_union_type:
    case DW_TAG_enumeration_type:
    case DW_TAG_lexical_block:
        return true;
    default:
        return false;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_NESTING.
static void index_functions(struct dwarf_index *index, struct unit *unit, Dwarf_Die *parent,
                            unsigned depth)
{
    Dwarf_Die die;
    if (depth == MAX_NESTING || dwarf_child(parent, &die) != 0)
        return;
    do {
        int tag = dwarf_tag(&die);
        if (!may_hold_functions(&die, tag))
            continue;
        if (tag == DW_TAG_subprogram)
            add_ranges(index, unit->functions, &die, &die, sizeof die);
        index_functions(index, unit, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

static void index_unit(struct dwarf_index *index, struct unit *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word table = 0;
    if (index->lines && index->lines->d_buf &&
        dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &table) == 0)
        dead_lines_move_away(index->lines, table);
    if (dwarf_cu_info(unit->die.cu, NULL, NULL, NULL, &unit->contents, NULL, NULL, NULL) != 0 ||
        !unit->contents.addr)
        unit->contents = unit->die;
    unit->functions = ranges_new();
    index_functions(index, unit, &unit->contents, 0);
    ranges_sort(unit->functions);
}

// Moves `scope` to its child that holds `address`.
static bool enter_scope(Dwarf_Die *scope, Dwarf_Addr address)
{
    Dwarf_Die child;
    if (dwarf_child(scope, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        if ((tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
             tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
            dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static struct dwarf_place name_function(struct unit *unit, Dwarf_Die *function)
{
    int language = dwarf_srclang(&unit->contents);
    bool is_c = language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
                language == DW_LANG_C11;
    // In C, a linkage name is an internal alias such as __GI_strdup.
    const char *name = is_c ? NULL : text_of(function, DW_AT_linkage_name);
    if (!name && !is_c)
        name = text_of(function, DW_AT_MIPS_linkage_name);
    return (struct dwarf_place){.name = name ? name : text_of(function, DW_AT_name),
                                .is_qualified = name || is_c,
                                .directory = text_of(&unit->die, DW_AT_comp_dir)};
}

static void locate_call(struct unit *unit, Dwarf_Die *inlined, struct dwarf_place *caller)
{
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    Dwarf_Files *files = NULL;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &number) == 0)
        caller->line = (int)number;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &number) == 0 &&
        dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
        caller->file = dwarf_filesrc(files, number, NULL, NULL);
}

// gold leaves a discarded function at its offset in its section, which may be amid live code.
static const struct range *find_function(const struct unit *unit, Dwarf_Addr address,
                                         Dwarf_Addr start)
{
    const struct range *known = ranges_find(unit->functions, start);
    return known && known->start == start && address < known->end
               ? known
               : ranges_find(unit->functions, address);
}

void dwarf_index_lookup(struct dwarf_index *index, Dwarf_Addr address, Dwarf_Addr function_start,
                        GArray *places)
{
    const struct range *found = ranges_find(index->units, address);
    if (!found)
        return;
    struct unit *unit = found->value;
    if (!unit->functions)
        index_unit(index, unit);

    guint innermost = places->len;
    struct dwarf_place place = {.directory = text_of(&unit->die, DW_AT_comp_dir)};
    if ((found = find_function(unit, address, function_start))) {
        Dwarf_Die scope = *(Dwarf_Die *)found->value;
        place = name_function(unit, &scope);
        for (unsigned depth = 0; depth < MAX_NESTING && enter_scope(&scope, address); depth++) {
            if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
                continue;
            locate_call(unit, &scope, &place);
            g_array_insert_val(places, innermost, place);
            place = name_function(unit, &scope);
        }
    }
    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
    if (line && dwarf_lineno(line, &place.line) == 0)
        place.file = dwarf_linesrc(line, NULL, NULL);
    g_array_insert_val(places, innermost, place);
}
