#include "planner/draft.h"

#include "planner/references.h"

#include <string.h>

static bool add_patch(const struct draft *draft, const struct wish *wish, GError **error)
{
    const struct plan_query *query = draft->query;
    struct plan *plan = draft->plan;
    struct arch_code code = wish->function->code;
    code.address += query->bias;
    if (plan->patch_count == PLAN_MAX_PATCHES)
        return fail_with(error, "more than %d functions would be patched", PLAN_MAX_PATCHES);
    for (uint32_t i = 0; i < plan->patch_count; i++)
        if (plan->patches[i].address - code.address < code.count)
            return fail_with(error,
                             "%s is, or shares its code with, a function that is followed already",
                             wish->name);

    bool is_probe = wish->hook == PLAN_NO_HOOK;
    struct arch_detour detour = {.stub = query->stubs + plan->patch_count * sizeof *plan->stubs,
                                 .replacement =
                                     is_probe ? query->probe : query->hooks[wish->hook].replacement,
                                 .is_probe = is_probe,
                                 .checks_returns = query->checks_returns};
    memcpy(&detour.detail, &wish->probe, sizeof detour.detail);
    if (!detour.replacement)
        return fail_with(error, "the processor cannot save its vector registers");
    struct arch_patch made;
    const char *obstacle = arch_make_patch(code, &detour, &made);
    if (obstacle)
        return fail_with(error, "%s %s", wish->name, obstacle);

    memcpy(plan->stubs[plan->patch_count], made.stub, made.stub_count);
    struct plan_patch *patch = &plan->patches[plan->patch_count++];
    *patch = (struct plan_patch){made.address, made.original, wish->hook, (uint16_t)made.count};
    memcpy(patch->before, code.bytes + (made.address - code.address), made.count);
    memcpy(patch->after, made.bytes, made.count);
    return true;
}

// A loop that went back to the very start would be taken for a new call each time.
static bool spoils(const struct reference *reference, const struct plan_patch *patch, uint64_t bias)
{
    uint64_t target = reference->target + bias;
    if (reference->target == reference->to->code.address)
        return reference->use == ARCH_USE_JUMP && reference->from == reference->to;
    return target < patch->address + patch->count && reference->use != ARCH_USE_ADDRESS;
}

static bool check_branches(const struct draft *draft, const GArray *wishes,
                           const struct plan_patch *patches, GError **error)
{
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    for (guint i = 0; i < wishes->len; i++)
        g_ptr_array_add(functions, g_array_index(wishes, struct wish, i).function);
    g_autoptr(GArray) references = references_to(draft->object, functions, ARCH_MAX_PATCH_BYTES);
    FOR_EACH_REFERENCE(reference, references)
    {
        guint i = 0;
        if (g_ptr_array_find(functions, reference->to, &i) &&
            spoils(reference, &patches[i], draft->query->bias))
            return fail_with(error, "%s branches into the first instructions of %s",
                             function_name(reference->from),
                             g_array_index(wishes, struct wish, i).name);
    }
    return true;
}

bool draft_patch(const struct draft *draft, const GArray *wishes, GError **error)
{
    uint32_t first = draft->plan->patch_count;
    bool possible = true;
    for (guint i = 0; possible && i < wishes->len; i++)
        possible = add_patch(draft, &g_array_index(wishes, struct wish, i), error);
    if (possible && check_branches(draft, wishes, draft->plan->patches + first, error))
        return true;
    draft->plan->patch_count = first;
    return false;
}

void draft_add_subject(const struct draft *draft, const char *subject)
{
    char *subjects = draft->plan->subjects;
    g_strlcat(subjects, *subjects ? ", " : "", sizeof draft->plan->subjects);
    g_strlcat(subjects, subject, sizeof draft->plan->subjects);
}

void draft_warn(const struct draft *draft, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_strlcat(draft->plan->warnings, g_strdelimit(text, "\n", ' '), sizeof draft->plan->warnings);
    g_strlcat(draft->plan->warnings, "\n", sizeof draft->plan->warnings);
}
