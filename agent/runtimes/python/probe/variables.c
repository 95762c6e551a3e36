// Finds the large containers that modules' globals lead to, by the shortest way, and marks their
// tables under names such as "global indexer.cache.rows". A dict's keys are data, and are not kept.
#include "runtimes/python/probe/variables.h"

#include "runtimes/python/probe/remote.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_OBJECTS = 100000,
    MAX_STEPS = 6,
    MAX_ATTRIBUTES = 4096,
    MAX_ITEMS = 32, // A container with more is itself what holds them.
    MAX_BODY_BYTES = 256,
    LARGE_BYTES = 4096,
    LARGE_LENGTH = 256, // For a deque, whose blocks are small.
    MAX_MEMBER_STEPS = 2,
    MAX_BARREN_MEMBERS = 64, // In a row, before the rest of a container is passed over.
    MAX_MEMBER_PARTS = 2000000,
    INTERPRETER_BYTES = 16 << 10,
};

enum { STEP_INSIDE, STEP_ITEM }; // Any other step is the address of an attribute's name.

struct visit {
    uint64_t object;
    uint64_t step;
    uint32_t from;
    uint32_t depth; // Zero for a module.
    uint32_t root;
    bool has_root;
};

// One that has too many members to visit.
struct container {
    uint32_t visit;
    struct remote_table members;
};

struct walk {
    struct graph *graph;
    struct remote *remote;
    GArray *visits;
    GHashTable *seen;
    GArray *containers;
    uint32_t member_parts;
};

static void plan(struct walk *walk, struct visit visit)
{
    if (visit.object && visit.depth <= MAX_STEPS && walk->visits->len < MAX_OBJECTS &&
        g_hash_table_add(walk->seen, GSIZE_TO_POINTER(visit.object)))
        g_array_append_val(walk->visits, visit);
}

static struct visit visit_at(const struct walk *walk, uint32_t index)
{
    return g_array_index(walk->visits, struct visit, index);
}

static void plan_from(struct walk *walk, uint32_t from, uint64_t step, uint64_t object)
{
    plan(walk, (struct visit){object, step, from, visit_at(walk, from).depth + 1});
}

static char *name_of(const struct walk *walk, uint32_t index)
{
    GString *text = g_string_new(NULL);
    for (struct visit visit = visit_at(walk, index);; visit = visit_at(walk, visit.from)) {
        g_autofree char *name = remote_name(walk->remote, visit.step);
        if (visit.step == STEP_ITEM) {
            g_string_prepend(text, "[...]");
        } else if (visit.step != STEP_INSIDE) {
            g_string_prepend(text, name ?: "?");
            g_string_prepend(text, visit.depth ? "." : "global ");
        }
        if (visit.depth == 0)
            return g_string_free(text, false);
    }
}

// Returns whether it did.
static bool mark(struct walk *walk, uint32_t index, uint64_t address, uint64_t least_bytes)
{
    const struct blocks *blocks = walk->graph->blocks;
    uint32_t number = blocks_find(blocks, word_as_address(address));
    if (number == NO_BLOCK || blocks->all[number].state == BLOCK_REACHED ||
        block_bytes(blocks, &blocks->all[number]) < least_bytes)
        return false;
    struct visit *visit = &g_array_index(walk->visits, struct visit, index);
    if (!visit->has_root)
        visit->root =
            graph_add_root(walk->graph, (struct root){ROOT_VARIABLE, .name = name_of(walk, index)});
    visit->has_root = true;
    graph_reach(walk->graph, number, visit->root);
    graph_spread(walk->graph);
    return true;
}

static void visit_attributes(struct walk *walk, uint32_t index)
{
    struct remote_table table = remote_attributes(walk->remote, visit_at(walk, index).object);
    for (uint64_t i = 0; i < MIN(table.count, MAX_ATTRIBUTES); i++)
        plan_from(walk, index, remote_key(walk->remote, table, i),
                  remote_value(walk->remote, table, i));
}

static void visit_items(struct walk *walk, uint32_t index, struct remote_table table)
{
    if (table.count > MAX_ITEMS)
        g_array_append_val(walk->containers, ((struct container){index, table}));
    for (uint64_t i = 0; table.count <= MAX_ITEMS && i < table.count; i++)
        plan_from(walk, index, STEP_ITEM, remote_value(walk->remote, table, i));
}

// Slots, and the fields of a type that is written in C, such as lru_cache's.
static void visit_body(struct walk *walk, uint32_t index, bool is_deque)
{
    struct remote *remote = walk->remote;
    uint64_t object = visit_at(walk, index).object;
    uint64_t bytes = remote_word(remote, remote_type(remote, object) + PY_TYPE_BASIC_SIZE);
    bool is_long = is_deque && remote_word(remote, object + PY_OBJECT_SIZE) > LARGE_LENGTH;
    for (uint64_t at = PY_OBJECT_SIZE; at < MIN(bytes, MAX_BODY_BYTES); at += WORD) {
        uint64_t word = remote_word(remote, object + at);
        if (remote_type_flags(remote, word) & (PY_TYPE_IS_DICT | PY_TYPE_IS_LIST) ||
            remote_type_is(remote, word, "set"))
            plan_from(walk, index, STEP_INSIDE, word);
        else
            mark(walk, index, word, is_long ? 0 : LARGE_BYTES);
    }
}

static void visit_object(struct walk *walk, uint32_t index)
{
    struct remote *remote = walk->remote;
    struct visit visit = visit_at(walk, index);
    uint64_t object = visit.object;
    uint64_t flags = remote_type_flags(remote, object);
    if (!flags)
        return;
    mark(walk, index, object, LARGE_BYTES);
    if (visit.depth == 0 || flags & (PY_TYPE_IS_ON_HEAP | PY_TYPE_IS_METACLASS))
        visit_attributes(walk, index);
    if (flags & PY_TYPE_IS_DICT) {
        mark(walk, index, remote_word(remote, object + PY_DICT_KEYS), LARGE_BYTES);
        visit_items(walk, index, remote_dict(remote, object));
    } else if (flags & PY_TYPE_IS_LIST) {
        struct remote_table items = remote_items(remote, object);
        mark(walk, index, items.values, items.count > MAX_ITEMS ? 0 : LARGE_BYTES);
        visit_items(walk, index, items);
    } else if (remote_type_is(remote, object, "collections.deque")) {
        visit_body(walk, index, true);
    } else if ((flags & (PY_TYPE_IS_ON_HEAP | PY_TYPE_IS_METACLASS)) == PY_TYPE_IS_ON_HEAP ||
               remote_type_is(remote, object, "set") ||
               remote_type_is(remote, object, "bytearray")) {
        visit_body(walk, index, false);
    }
}

// A small object is no block, so nothing leads from a container's table to what that owns, such as
// an array's data. Returns whether it marked any.
// NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_MEMBER_STEPS.
static bool mark_member(struct walk *walk, uint32_t index, uint64_t object, unsigned steps)
{
    struct remote *remote = walk->remote;
    uint64_t flags =
        ++walk->member_parts < MAX_MEMBER_PARTS ? remote_type_flags(remote, object) : 0;
    if (!flags || flags & PY_TYPE_IS_METACLASS)
        return false;
    bool marked = mark(walk, index, object, 0);
    if (flags & (PY_TYPE_IS_INT | PY_TYPE_IS_BYTES | PY_TYPE_IS_STR))
        return marked;
    uint64_t bytes = remote_word(remote, remote_type(remote, object) + PY_TYPE_BASIC_SIZE);
    for (uint64_t at = PY_OBJECT_SIZE; at < MIN(bytes, MAX_BODY_BYTES); at += WORD) {
        uint64_t word = remote_word(remote, object + at);
        if (blocks_find(walk->graph->blocks, word_as_address(word)) != NO_BLOCK &&
            !(remote_type_flags(remote, word) & PY_TYPE_IS_METACLASS))
            marked |= mark(walk, index, word, 0);
    }
    struct remote_table parts = flags & PY_TYPE_IS_DICT ? remote_dict(remote, object)
                                : flags & (PY_TYPE_IS_LIST | PY_TYPE_IS_TUPLE)
                                    ? remote_items(remote, object)
                                : flags & PY_TYPE_IS_ON_HEAP ? remote_attributes(remote, object)
                                                             : (struct remote_table){0};
    for (uint64_t i = 0; steps < MAX_MEMBER_STEPS && i < MIN(parts.count, MAX_ITEMS); i++)
        marked |= mark_member(walk, index, remote_value(remote, parts, i), steps + 1);
    return marked;
}

// The newest come first, since they are the growth.
static void mark_members(struct walk *walk, struct container container)
{
    unsigned barren = 0;
    for (uint64_t i = container.members.count; i-- > 0 && barren < MAX_BARREN_MEMBERS;) {
        uint64_t member = remote_value(walk->remote, container.members, i);
        barren = mark_member(walk, container.visit, member, 0) ? 0 : barren + 1;
    }
}

// Its place in the interpreter's state differs even between patch releases. It starts with `sys`.
static struct remote_table find_modules(struct remote *remote, uint64_t interpreter)
{
    for (uint64_t at = 0; interpreter && at < INTERPRETER_BYTES; at += WORD) {
        struct remote_table table = remote_dict(remote, remote_word(remote, interpreter + at));
        g_autofree char *first =
            table.count ? remote_name(remote, remote_key(remote, table, 0)) : NULL;
        if (g_strcmp0(first, "sys") == 0 &&
            remote_type_is(remote, remote_value(remote, table, 0), "module"))
            return table;
    }
    return (struct remote_table){0};
}

static void plan_module(struct walk *walk, struct remote_table modules, uint64_t index)
{
    uint64_t module = remote_value(walk->remote, modules, index);
    plan(walk, (struct visit){module, remote_key(walk->remote, modules, index)});
    // Otherwise its globals could be reached as a plain dict's items.
    g_hash_table_add(walk->seen,
                     GSIZE_TO_POINTER(remote_word(walk->remote, module + PY_MODULE_DICT)));
}

void variables_mark(struct graph *graph)
{
    struct python_landmarks landmarks = {0};
    uint64_t address = graph->space->target->runtimes[RUNTIME_PYTHON].counters;
    if (!address || !space_read(graph->space, address, &landmarks, sizeof landmarks) ||
        !python_layout_of(landmarks.minor))
        return;
    g_autoptr(GArray) visits = g_array_new(false, false, sizeof(struct visit));
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) containers = g_array_new(false, false, sizeof(struct container));
    struct walk walk = {graph, remote_new(graph->space, python_layout_of(landmarks.minor)), visits,
                        seen, containers};
    struct remote_table modules = find_modules(walk.remote, landmarks.interpreter);
    // A module is listed once it has run, so the program's own come last, but for __main__.
    uint64_t count = MIN(modules.count, MAX_OBJECTS);
    for (uint64_t i = 0; i < count; i++) {
        g_autofree char *name = remote_name(walk.remote, remote_key(walk.remote, modules, i));
        if (g_strcmp0(name, "__main__") == 0)
            plan_module(&walk, modules, i);
    }
    while (count-- > 0)
        plan_module(&walk, modules, count);
    for (uint32_t i = 0; i < visits->len && !graph->space->target->abandoned; i++)
        visit_object(&walk, i);
    for (guint i = 0; i < containers->len && !graph->space->target->abandoned; i++)
        mark_members(&walk, g_array_index(containers, struct container, i));
    remote_free(walk.remote);
}
