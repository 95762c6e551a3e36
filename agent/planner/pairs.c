#include "planner/pairs.h"

#include "planner/inlining.h"
#include "planner/references.h"
#include "support/follow.h"

#include <libiberty/demangle.h>
#include <string.h>

static bool goes_by(const struct name *name, const char *text)
{
    size_t bytes = strlen(text);
    if (strncmp(name->text, text, bytes) == 0)
        return name->text[bytes] == '\0' || name->text[bytes] == '.';
    const char *colon = strrchr(text, ':');
    if (!g_str_has_prefix(name->text, "_") || !strstr(name->text, colon ? colon + 1 : text))
        return false;
    g_autofree char *stem = g_strndup(name->text, strcspn(name->text, "."));
    g_autofree char *demangled =
        cplus_demangle(stem, DMGL_AUTO) ?: cplus_demangle(name->text, DMGL_AUTO);
    const char *unnamed = "(anonymous namespace)::";
    size_t skipped = demangled && g_str_has_prefix(demangled, unnamed) ? strlen(unnamed) : 0;
    return demangled && g_str_equal(demangled + skipped, text);
}

static GPtrArray *names_going_by(const struct object *object, const char *text)
{
    GPtrArray *found = g_ptr_array_new();
    for (guint i = 0; i < object->names->len; i++)
        if (goes_by(&g_array_index(object->names, struct name, i), text))
            g_ptr_array_add(found, &g_array_index(object->names, struct name, i));
    return found;
}

bool pairs_is_defined(const struct object *object, const char *text)
{
    g_autoptr(GPtrArray) names = names_going_by(object, text);
    return names->len > 0;
}

// Such a copy may take other arguments than the source says.
static bool is_altered_copy(const struct name *name)
{
    static const char *const marks[] = {".isra", ".constprop", ".part", ".cold", ".specialized"};
    bool altered = false;
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        altered |= strstr(name->text, marks[i]) != NULL;
    return altered;
}

static bool has_function(const GPtrArray *names, const struct function *function)
{
    bool found = false;
    for (guint i = 0; i < names->len; i++)
        found |= ((const struct name *)names->pdata[i])->function == function;
    return found;
}

static bool check_copies(const struct object *object, const GPtrArray *names, GError **error)
{
    g_autoptr(GPtrArray) copies = g_ptr_array_new();
    for (guint i = 0; i < names->len; i++)
        if (is_altered_copy(names->pdata[i]))
            g_ptr_array_add(copies, ((struct name *)names->pdata[i])->function);
    g_autoptr(GArray) calls = references_to(object, copies, 1);
    FOR_EACH_REFERENCE(call, calls)
    if (!has_function(names, call->from))
        return fail_with(error, "%s calls %s, a copy that the compiler has altered",
                         function_name(call->from), function_name(call->to));
    return true;
}

// The one that it ends by calling, or NULL.
static struct function *last_callee(const struct object *object, struct function *function)
{
    struct function *last = NULL;
    const GArray *references = references_from(object, function);
    FOR_EACH_REFERENCE(call, references)
    if (call->use != ARCH_USE_ADDRESS && call->to != function && call->to->names &&
        call->target == call->to->code.address && !is_altered_copy(call->to->names))
        last = call->to;
    return last;
}

// What an inlined function passes its work on to is called from each of its copies too.
static const char *find_substitute(const struct object *object, const char *text)
{
    enum { MAX_DEPTH = 3 };
    g_autoptr(GPtrArray) names = names_going_by(object, text);
    struct function *function = names->len ? ((struct name *)names->pdata[0])->function : NULL;
    for (int depth = 0; function && depth <= MAX_DEPTH; depth++) {
        bool is_described = false;
        if (!inlining_find_host(object, function, &is_described) &&
            (is_described || references_may_exist(object, function)))
            return depth ? function_name(function) : NULL;
        function = last_callee(object, function);
    }
    return NULL;
}

static char *advise(const struct object *object, const struct followed_pair *pair)
{
    const char *acquire = find_substitute(object, pair->acquire.name);
    const char *release = find_substitute(object, pair->release.name);
    if (!acquire && !release)
        return g_strdup("name a function that it calls instead, or mark the pool with tenure.h");
    return g_strdup_printf("try '%s/%s', which names what it calls, if that %s",
                           acquire ?: pair->acquire.name, release ?: pair->release.name,
                           release ? "takes the item as its first argument" : "returns the item");
}

static bool wish_for(const struct object *object, const struct followed_function *followed,
                     struct plan_probe probe, GArray *wishes, GError **error)
{
    for (guint i = 0; i < wishes->len; i++)
        if (g_str_equal(g_array_index(wishes, struct wish, i).name, followed->name))
            return true;
    probe.handle = (uint8_t)followed->handle;
    probe.size = (uint8_t)followed->size;
    probe.pool = (uint8_t)followed->pool;
    g_autoptr(GPtrArray) names = names_going_by(object, followed->name);
    if (!check_copies(object, names, error))
        return false;
    const struct name *first = NULL;
    for (guint i = 0; i < names->len; i++) {
        const struct name *name = names->pdata[i];
        if (is_altered_copy(name) || (first && first->function == name->function))
            continue;
        if (first && strncmp(first->text, name->text, strcspn(name->text, ".") + 1) != 0 &&
            !strchr(name->text, '.') && !strchr(first->text, '.'))
            return fail_with(error, "%s is overloaded, as %s and %s", followed->name, first->text,
                             name->text);
        bool is_described = false;
        const char *host = inlining_find_host(object, name->function, &is_described);
        if (host)
            return fail_with(error, "%s is inlined into %s", followed->name, host);
        if (!is_described && !references_may_exist(object, name->function))
            return fail_with(
                error, "nothing calls %s, so it seems to be inlined (debug information would tell)",
                followed->name);
        struct wish wish = {name->function, followed->name, PLAN_NO_HOOK, probe};
        g_array_append_val(wishes, wish);
        first = name;
    }
    return first || fail_with(error, "only altered copies of %s are left", followed->name);
}

static bool share_a_function(const struct followed_pair *one, const struct followed_pair *other)
{
    return g_str_equal(one->acquire.name, other->acquire.name) ||
           g_str_equal(one->release.name, other->release.name);
}

// A bit for the pair, and for each that is tied to it through shared functions.
static uint32_t family_of(const GPtrArray *pairs, guint first)
{
    uint32_t family = 1U << first;
    for (guint round = 0; round < pairs->len; round++)
        for (guint i = 0; i < pairs->len; i++)
            for (guint other = 0; family >> i & 1 && other < pairs->len; other++)
                family |= (uint32_t)share_a_function(pairs->pdata[i], pairs->pdata[other]) << other;
    return family;
}

static bool plan_family(const struct draft *draft, const GPtrArray *pairs, uint32_t family,
                        GError **error)
{
    g_autoptr(GArray) wishes = g_array_new(false, false, sizeof(struct wish));
    for (guint i = 0; i < pairs->len; i++) {
        const struct followed_pair *pair = pairs->pdata[i];
        if (!(family >> i & 1))
            continue;
        if (!pairs_is_defined(draft->object, pair->acquire.name))
            return fail_with(error, "it has no function called %s", pair->acquire.name);
        if (!pairs_is_defined(draft->object, pair->release.name))
            return fail_with(error, "it has no function called %s", pair->release.name);
        struct plan_probe release = {(uint8_t)i, (uint8_t)g_bit_nth_lsf(family, -1)};
        struct plan_probe acquire = {release.pair, release.family, .acquires = true};
        if (!wish_for(draft->object, &pair->acquire, acquire, wishes, error) ||
            !wish_for(draft->object, &pair->release, release, wishes, error))
            return false;
    }
    return draft_patch(draft, wishes, error);
}

void pairs_plan(const struct draft *draft, const GPtrArray *pairs)
{
    struct plan *plan = draft->plan;
    for (guint i = 0; i < pairs->len; i++) {
        const struct followed_pair *pair = pairs->pdata[i];
        g_strlcpy(plan->acquirers[i], pair->acquire.name, sizeof plan->acquirers[i]);
        if (plan->followed >> i & 1 ||
            (pair->object && !g_str_has_prefix(draft->query->name, pair->object)) ||
            !pairs_is_defined(draft->object, pair->acquire.name))
            continue;
        uint32_t family = family_of(pairs, i);
        plan->followed |= family;
        g_autoptr(GError) error = NULL;
        if (plan_family(draft, pairs, family, &error)) {
            draft_add_subject(draft, pair->acquire.name);
            continue;
        }
        g_autofree char *advice = advise(draft->object, pair);
        draft_warn(draft, "%s/%s cannot be followed in %s, because %s; %s", pair->acquire.name,
                   pair->release.name, draft->query->name, error->message, advice);
    }
}
