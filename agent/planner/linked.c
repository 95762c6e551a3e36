#include "planner/linked.h"

#include "planner/catalogue.h"
#include "planner/extent.h"
#include "planner/references.h"

#include <string.h>

// The signatures of hooks that serve any allocator: for C's functions, and for C++'s.
static const char *const standard_hooks[] = {"malloc", "_Znwm", NULL};

struct study {
    const struct draft *draft;
    const struct object *object;
    const struct known_library *library;
    const char *prefix;
    struct extent extent;
    GArray *wishes;
};

static bool is_allocator(const struct study *study)
{
    return study->library->outcome == PLAN_ALLOCATOR_COUNTED;
}

static struct name *find(const struct study *study, const char *text)
{
    g_autofree char *prefixed = g_strconcat(study->prefix, text, NULL);
    return object_find(study->object, prefixed);
}

static GPtrArray *functions_named(const struct object *object, const char *const *patterns)
{
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; i < object->functions->len; i++)
        if (function_is_named(object->functions->pdata[i], patterns))
            g_ptr_array_add(found, object->functions->pdata[i]);
    return found;
}

// Its inner names are the prefix and then "je_", except that a build can set the two apart. So the
// prefix is read off an entry point that calls a slow path.
static const char *jemalloc_prefix(const struct study *study, const GArray *slow_calls)
{
    static const char *const ends[] = {"sdallocx", "mallocx", "posix_memalign", "calloc", "malloc"};
    const char *shortest = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(ends) && !shortest; i++)
        FOR_EACH_REFERENCE(call, slow_calls)
    for (const struct name *name = call->from->names; name; name = name->alias) {
        size_t bytes = strlen(name->text) - strlen(ends[i]);
        if (g_str_has_suffix(name->text, ends[i]) && (!shortest || bytes < strlen(shortest)))
            shortest = g_strndup(name->text, bytes);
    }
    return shortest ?: study->prefix;
}

static const struct wish *wish_for(const struct study *study, const struct function *function)
{
    for (guint i = 0; i < study->wishes->len; i++)
        if (g_array_index(study->wishes, struct wish, i).function == function)
            return &g_array_index(study->wishes, struct wish, i);
    return NULL;
}

static bool is_hook_taken(const struct study *study, uint16_t hook)
{
    const struct plan *plan = study->draft->plan;
    bool taken = false;
    for (uint32_t i = 0; i < plan->patch_count; i++)
        taken |= plan->patches[i].hook == hook;
    return taken;
}

// Whether it gets to a slow path other than through a function that is patched, or in `seen`.
static bool allocates_by_itself(const struct study *study, struct function *function,
                                GHashTable *seen)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    for (g_ptr_array_add(pending, function); pending->len;) {
        const GArray *references =
            references_from(study->object, g_ptr_array_steal_index(pending, pending->len - 1));
        FOR_EACH_REFERENCE(reference, references)
        {
            struct function *used = reference->to;
            if (reference->use == ARCH_USE_ADDRESS || wish_for(study, used) ||
                !g_hash_table_add(seen, used))
                continue;
            if (function_is_named(used, study->library->slow_paths))
                return true;
            if (extent_has(&study->extent, used) || (used->names && used->names->is_local))
                g_ptr_array_add(pending, used);
        }
    }
    return false;
}

static void wish(struct study *study, uint16_t hook, const struct name *name)
{
    struct wish wish = {name->function, name->text, hook};
    g_array_append_val(study->wishes, wish);
    extent_grow(&study->extent, name->function);
}

static void wish_for_own_hooks(struct study *study)
{
    const struct plan_query *query = study->draft->query;
    for (uint32_t i = 0; i < query->hook_count; i++) {
        const struct name *name = g_str_equal(query->hooks[i].library, study->library->hooks)
                                      ? find(study, query->hooks[i].name)
                                      : NULL;
        if (name && !wish_for(study, name->function))
            wish(study, (uint16_t)i, name);
    }
}

// malloc, operator new and the like may be the allocator's, or just call it, or be unrelated.
static bool wish_for_standard_hooks(struct study *study, GError **error)
{
    const struct plan_query *query = study->draft->query;
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct wish));
    for (uint32_t i = 0; i < query->hook_count; i++) {
        const char *text = query->hooks[i].name;
        const struct name *name = g_strv_contains(standard_hooks, query->hooks[i].library)
                                      ? find(study, text) ?: object_find(study->object, text)
                                      : NULL;
        if (name)
            g_array_append_vals(candidates, &(struct wish){name->function, name->text, (uint16_t)i},
                                1);
    }
    for (guint i = 0; i < candidates->len; i++) {
        const struct wish *candidate = &g_array_index(candidates, struct wish, i);
        g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
        for (guint other = 0; other < candidates->len; other++)
            g_hash_table_add(seen, g_array_index(candidates, struct wish, other).function);
        if (wish_for(study, candidate->function) ||
            !allocates_by_itself(study, candidate->function, seen))
            continue;
        if (is_hook_taken(study, candidate->hook))
            return fail_with(error, "another allocator in it has a %s too", candidate->name);
        wish(study, candidate->hook, object_find(study->object, candidate->name));
    }
    return true;
}

static bool is_outside(const struct study *study, const struct function *function)
{
    const struct name *origin = function->names && function_is_cold_part(function)
                                    ? object_origin_of(study->object, function->names)
                                    : NULL;
    return !extent_has(&study->extent, origin ? origin->function : function);
}

static bool check_slow_paths(const struct study *study, const GArray *slow_calls, GError **error)
{
    FOR_EACH_REFERENCE(call, slow_calls)
    if (is_outside(study, call->from))
        return fail_with(error, "part of it is inlined into %s, which calls %s",
                         function_name(call->from), function_name(call->to));
    return true;
}

// The ways in that no hook would see: the compiler's copies of entry points, an allocator's entry
// points that the agent does not know, and one whose hook lacks a helper.
static GPtrArray *side_doors(const struct study *study, const GArray *slow_calls)
{
    GPtrArray *doors = g_ptr_array_new();
    const GArray *names = study->object->names;
    for (const struct name *name = (const void *)names->data, *end = name + names->len; name < end;
         name++) {
        const struct name *origin = object_origin_of(study->object, name);
        if (origin && wish_for(study, origin->function))
            g_ptr_array_add(doors, name->function);
    }
    static const char *const allocating[] = {"*alloc*", "*free*", "*new*", "*delete*", NULL};
    static const char *const managing[] = {"*heap_new*", "*heap_delete", "*mallctl*", "*_stats*",
                                           NULL};
    FOR_EACH_REFERENCE(call, slow_calls)
    {
        const char *text = function_name(call->from);
        const char *own =
            g_str_has_prefix(text, study->prefix) ? text + strlen(study->prefix) : text;
        struct function bare = {.names = &(struct name){own}};
        if (is_allocator(study) && !wish_for(study, call->from) &&
            !function_is_cold_part(call->from) && function_is_named(&bare, allocating) &&
            !function_is_named(&bare, managing))
            g_ptr_array_add(doors, call->from);
    }
    const char *const *dependence = study->library->dependence;
    if (dependence && find(study, dependence[0]) && !find(study, dependence[1]))
        g_ptr_array_add(doors, find(study, dependence[0])->function);
    return doors;
}

static bool check_side_doors(const struct study *study, const GArray *slow_calls, GError **error)
{
    g_autoptr(GPtrArray) doors = side_doors(study, slow_calls);
    g_autoptr(GArray) calls = references_to(study->object, doors, 1);
    FOR_EACH_REFERENCE(call, calls)
    if (is_outside(study, call->from))
        return fail_with(error, "%s calls %s, which cannot be followed", function_name(call->from),
                         function_name(call->to));
    return true;
}

// A compiler that knows all the callers of a function may inline it without trace, or change its
// arguments.
static bool check_entry_points(const struct study *study, GError **error)
{
    if (!study->wishes->len)
        return fail_with(error, "none of its entry points is left as a function");
    for (guint i = 0; i < study->wishes->len; i++) {
        const struct name *name =
            object_find(study->object, g_array_index(study->wishes, struct wish, i).name);
        if (name->namesake)
            return fail_with(error, "several functions are called %s", name->text);
        if (name->is_private)
            return fail_with(error, "%s was optimised together with its callers", name->text);
    }
    return true;
}

static bool describe(const struct study *study, GError **error)
{
    struct plan *plan = study->draft->plan;
    uint64_t bias = study->draft->query->bias;
    struct plan_library library = {.is_allocator = is_allocator(study),
                                   .first_range = plan->range_count};
    struct plan_range *ranges = plan->ranges + plan->range_count;
    bool continues = false;
    for (guint i = 0; i < study->object->functions->len; i++) {
        const struct function *function = study->object->functions->pdata[i];
        if (!function->names || is_outside(study, function)) {
            continues &= !function->names;
            continue;
        }
        if (!continues && library.first_range + library.range_count == PLAN_MAX_RANGES)
            return fail_with(error, "its code is scattered over more than %d places",
                             PLAN_MAX_RANGES);
        if (!continues)
            ranges[library.range_count++].start = bias + function->code.address;
        ranges[library.range_count - 1].end = bias + function->code.address + function->code.count;
        continues = true;
    }
    g_strlcpy(library.signature, study->library->hooks, sizeof library.signature);
    plan->libraries[plan->library_count++] = library;
    plan->range_count += library.range_count;
    return true;
}

static void add_helpers(const struct study *study)
{
    struct plan *plan = study->draft->plan;
    for (const char *const *text = study->library->helpers; text && *text; text++) {
        const struct name *name = find(study, *text);
        if (!name || name->is_private || plan->helper_count == PLAN_MAX_HELPERS)
            continue;
        struct plan_helper *helper = &plan->helpers[plan->helper_count++];
        helper->address = study->draft->query->bias + name->function->code.address;
        g_strlcpy(helper->name, *text, sizeof helper->name);
    }
}

static bool choose_entry_points(struct study *study, const GArray *slow_calls, GError **error)
{
    wish_for_own_hooks(study);
    return (!is_allocator(study) || wish_for_standard_hooks(study, error)) &&
           check_entry_points(study, error) && check_slow_paths(study, slow_calls, error) &&
           check_side_doors(study, slow_calls, error);
}

static void plan_library(struct study *study, const GPtrArray *marks)
{
    const struct known_library *library = study->library;
    struct plan *plan = study->draft->plan;
    // A program's own function may be named like a database client's, but hardly an allocator's.
    g_autoptr(GPtrArray) named =
        is_allocator(study) ? functions_named(study->object, library->names) : NULL;
    const GPtrArray *certain = named ?: marks;
    for (guint i = 0; i < certain->len; i++)
        extent_grow(&study->extent, certain->pdata[i]);
    g_autoptr(GPtrArray) slow_paths = functions_named(study->object, library->slow_paths);
    g_autoptr(GArray) slow_calls = references_to(study->object, slow_paths, 1);
    FOR_EACH_REFERENCE(call, slow_calls)
    if (function_is_named(call->from, library->names))
        extent_grow(&study->extent, call->from);
    if (library->is_jemalloc)
        study->prefix = jemalloc_prefix(study, slow_calls);

    g_autoptr(GError) error = NULL;
    struct plan_library *described = &plan->libraries[plan->library_count];
    bool is_sound = choose_entry_points(study, slow_calls, &error);
    bool is_described = describe(study, error ? NULL : &error);
    const struct name *mallctl = library->is_jemalloc ? find(study, "mallctl") : NULL;
    if (mallctl && !mallctl->is_private && is_described)
        plan->mallctl = study->draft->query->bias + mallctl->function->code.address;
    if (is_sound && is_described)
        draft_patch(study->draft, study->wishes, &error);
    if (!error) {
        described->is_patched = true;
        plan->outcome |= library->outcome;
        add_helpers(study);
        draft_add_subject(study->draft, library->title);
        return;
    }
    plan->outcome |= library->outcome << PLAN_REFUSED_SHIFT;
    g_autofree char *warning = g_strdup_printf(
        "%s is linked statically into %s and cannot be patched, because %s: %s are not seen; link "
        "it as a shared library, or without link-time optimisation",
        library->title, study->draft->query->name, error->message, library->unseen);
    if (mallctl && plan->mallctl)
        g_strlcpy(plan->unless_reported, warning, sizeof plan->unless_reported);
    else
        draft_warn(study->draft, "%s", warning);
}

static bool is_idle(const struct object *object, const struct known_library *library)
{
    return library->idle_beside && object_may_name(object, library->idle_beside);
}

static bool may_be_marked(const struct object *object, const struct known_library *library)
{
    bool found = false;
    for (const char *const *mark = library->marks; *mark && !found; mark++)
        found = object_may_name(object, *mark);
    return found && !is_idle(object, library);
}

bool linked_may_find(const struct object *object)
{
    const struct known_library *library = known_libraries;
    while (library->title && !may_be_marked(object, library))
        library++;
    return library->title && object->has_symbols;
}

void linked_plan(const struct draft *draft)
{
    for (const struct known_library *library = known_libraries; library->title; library++) {
        g_autoptr(GPtrArray) marks = functions_named(draft->object, library->marks);
        g_autoptr(GArray) wishes = g_array_new(false, false, sizeof(struct wish));
        struct study study = {draft, draft->object, library, "", .wishes = wishes};
        if (!marks->len || is_idle(draft->object, library) ||
            (is_allocator(&study) && !draft->query->counts_heap))
            continue;
        study.extent = extent_new(draft->object, library->names);
        plan_library(&study, marks);
        g_free(study.extent.members);
    }
}
