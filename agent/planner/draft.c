#include "planner/draft.h"

#include "planner/references.h"

#include <string.h>

static uint64_t find_room(const void *context, uint64_t from)
{
    const struct draft *draft = context;
    const struct plan *plan = draft->plan;
    uint64_t at = MAX(from, draft->query->stubs);
    for (uint64_t tried = 0; tried != at;) {
        tried = at;
        for (uint32_t i = 0; i < plan->patch_count; i++) {
            uint64_t taken = plan->patches[i].made.stub_address;
            if (at < taken + ARCH_MAX_STUB_BYTES && taken < at + ARCH_MAX_STUB_BYTES)
                at = taken + ARCH_MAX_STUB_BYTES;
        }
    }
    return at + ARCH_MAX_STUB_BYTES <= draft->query->stubs + PLAN_STUB_BYTES ? at : 0;
}

// The branch that leaves the least room for a patch, or NULL. A loop that went back to the very
// start would be taken for a new call each time.
static const struct reference *first_intruder(const GArray *references,
                                              const struct function *function)
{
    const struct reference *first = NULL;
    FOR_EACH_REFERENCE(reference, references)
    {
        bool intrudes = reference->target == function->code.address
                            ? reference->use == ARCH_USE_JUMP && reference->from == function
                            : reference->use != ARCH_USE_ADDRESS;
        if (reference->to == function && intrudes && (!first || reference->target < first->target))
            first = reference;
    }
    return first;
}

// Where the first byte of the range that another patch has used is, or else its end.
static uint64_t first_used(const struct plan *plan, uint64_t start, uint64_t end)
{
    for (uint32_t i = 0; i < plan->patch_count; i++) {
        const struct arch_patch *made = &plan->patches[i].made;
        if (made->address + made->count > start)
            end = MIN(end, MAX(made->address, start));
        if (made->relay_address >= start)
            end = MIN(end, made->relay_address);
    }
    return end;
}

// Looks at the ends of functions from `function` on, or back from the one before it.
static uint64_t find_relay(const struct draft *draft, const struct function *function, int step)
{
    const GPtrArray *all = draft->object->functions;
    for (guint i = function->index - (step < 0); i < all->len; i += step) {
        const struct function *owner = all->pdata[i];
        int64_t gap = (int64_t)(owner->code.address + owner->code.count - function->code.address);
        if (ABS(gap) > ARCH_RELAY_REACH + ARCH_MAX_PATCH_BYTES)
            break;
        uint64_t place = owner->names ? arch_find_relay(owner->code) : 0;
        uint64_t start = place + draft->query->bias;
        uint64_t end = start + ARCH_RELAY_BYTES;
        if (place && first_used(draft->plan, start, end) == end)
            return start;
    }
    return 0;
}

static struct arch_detour detour_for(const struct draft *draft, const struct wish *wish)
{
    const struct plan_query *query = draft->query;
    bool is_probe = wish->hook == PLAN_NO_HOOK;
    struct arch_detour detour = {
        .replacement = is_probe ? query->probe : query->hooks[wish->hook].replacement,
        .is_probe = is_probe,
        .arguments = MAX(wish->probe.handle, MAX(wish->probe.size, wish->probe.pool)),
        .checks_returns = query->checks_returns,
        .may_be_unloaded = !query->is_program,
        .relays = {find_relay(draft, wish->function, -1), find_relay(draft, wish->function, 1)},
        .find_room = find_room,
        .context = draft};
    memcpy(&detour.detail, &wish->probe, sizeof detour.detail);
    return detour;
}

static bool add_patch(const struct draft *draft, const struct wish *wish, const GArray *references,
                      GError **error)
{
    struct plan *plan = draft->plan;
    struct arch_code code = wish->function->code;
    code.address += draft->query->bias;
    if (plan->patch_count == PLAN_MAX_PATCHES)
        return fail_with(error, "more than %d functions would be patched", PLAN_MAX_PATCHES);
    for (uint32_t i = 0; i < plan->patch_count; i++)
        if (plan->patches[i].made.address - code.address < code.count)
            return fail_with(error,
                             "%s is, or shares its code with, a function that is followed already",
                             wish->name);

    struct arch_detour detour = detour_for(draft, wish);
    if (!detour.replacement)
        return fail_with(error, "the processor cannot save its vector registers");
    const struct reference *intruder = first_intruder(references, wish->function);
    code.count = first_used(plan, code.address, code.address + code.count) - code.address;
    struct arch_code free = code;
    if (intruder)
        free.count = MIN(code.count, intruder->target - wish->function->code.address);
    struct arch_patch made;
    const char *obstacle = arch_make_patch(free, &detour, &made);
    if (obstacle && intruder && !arch_make_patch(code, &detour, &made))
        return fail_with(error, "%s branches into the first instructions of %s",
                         function_name(intruder->from), wish->name);
    if (obstacle)
        return fail_with(error, "%s %s", wish->name, obstacle);

    struct plan_patch *patch = &plan->patches[plan->patch_count++];
    *patch = (struct plan_patch){made, .hook = wish->hook};
    memcpy(patch->before, code.bytes + (made.address - code.address), made.count);
    return true;
}

bool draft_patch(const struct draft *draft, const GArray *wishes, GError **error)
{
    g_autoptr(GPtrArray) functions = g_ptr_array_new();
    for (guint i = 0; i < wishes->len; i++)
        g_ptr_array_add(functions, g_array_index(wishes, struct wish, i).function);
    g_autoptr(GArray) references = references_to(draft->object, functions, ARCH_MAX_PATCH_BYTES);
    uint32_t first = draft->plan->patch_count;
    for (guint i = 0; i < wishes->len; i++)
        if (!add_patch(draft, &g_array_index(wishes, struct wish, i), references, error)) {
            draft->plan->patch_count = first;
            return false;
        }
    return true;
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
