#include "planner/inlining.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

enum { MAX_DEPTH = 256 };

struct search {
    const struct object *object;
    const struct function *function;
};

static const char *symbol_of(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    const char *linked =
        dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute));
    return linked ?: dwarf_diename(die);
}

static bool has_name(const struct function *function, const char *text)
{
    bool found = false;
    for (const struct name *name = function->names; name && text; name = name->alias)
        found |= strncmp(name->text, text, strlen(text)) == 0 &&
                 strcspn(name->text, ".") == strlen(text);
    return found;
}

// A copy inside the function itself, or one of its parts, is entered only through it.
static const char *host_of(const struct search *search, Dwarf_Die *copy)
{
    const char *symbol = symbol_of(copy);
    Dwarf_Addr base = 0;
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    if (!has_name(search->function, symbol) || dwarf_ranges(copy, 0, &base, &start, &end) <= 0)
        return NULL;
    const struct function *host = object_function_at(search->object, start);
    return host && !has_name(host, symbol) ? function_name(host) : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded.
static const char *search_below(const struct search *search, Dwarf_Die *parent, unsigned depth)
{
    const char *host = NULL;
    Dwarf_Die die;
    for (int over = depth == MAX_DEPTH || dwarf_child(parent, &die); !over && !host;
         over = dwarf_siblingof(&die, &die))
        host = (dwarf_tag(&die) == DW_TAG_inlined_subroutine ? host_of(search, &die) : NULL)
                   ?: search_below(search, &die, depth + 1);
    return host;
}

const char *inlining_find_host(const struct object *object, const struct function *function,
                               bool *is_described)
{
    // Other files can have inlined it only from a header, or at link time.
    enum { SMALL_CODE_BYTES = 4 << 20 };
    const struct function *first = object->functions->pdata[0];
    const struct function *last = object->functions->pdata[object->functions->len - 1];
    bool is_small = last->code.address - first->code.address < SMALL_CODE_BYTES;
    struct search search = {object, function};
    Dwarf *dwarf = dwarf_begin_elf(object->debug, DWARF_C_READ, NULL);
    const char *host = NULL;
    *is_described = false;
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL;
         dwarf && !host && dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        bool is_own = dwarf_haspc(&unit, function->code.address) > 0;
        *is_described |= is_own;
        if (is_small || is_own || g_strcmp0(dwarf_diename(&unit), "<artificial>") == 0)
            host = search_below(&search, &unit, 0);
    }
    dwarf_end(dwarf);
    return host;
}
