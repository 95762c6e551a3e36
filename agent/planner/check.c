#include "planner/check.h"

#include "planner/pairs.h"
#include "support/follow.h"

#include <fcntl.h>
#include <string.h>

static GPtrArray *list_objects(const char *program)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(paths, realpath(program, NULL) ?: g_strdup(program));
    g_autofree char *listing = NULL;
    g_spawn_sync(NULL, (char *[]){"ldd", paths->pdata[0], NULL}, NULL,
                 G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &listing, NULL, NULL,
                 NULL);
    g_autoptr(GRegex) line =
        g_regex_new("^\\t(?:.* => )?(/.*) \\(0x", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(line, listing ?: "", 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_ptr_array_add(paths, g_match_info_fetch(match, 1));
    return paths;
}

// The agent looks closer only at a library that exports one of the names.
static bool exports_any(const struct object *object, const GPtrArray *pairs)
{
    bool found = false;
    for (guint i = 0; i < pairs->len; i++) {
        const struct followed_pair *pair = pairs->pdata[i];
        const struct name *name = object_find(object, pair->acquire.name);
        found |= pair->object || (name && !name->is_local);
    }
    return found;
}

bool check_pairs(const char *program, const GPtrArray *pairs, GError **error)
{
    g_autoptr(GPtrArray) paths = list_objects(program);
    g_autofree struct plan_query *query = g_new0(struct plan_query, 1);
    uint32_t found = 0;
    uint32_t sought = 0;
    bool has_symbols = true;
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        struct object *object = object_open(open(path, O_RDONLY | O_CLOEXEC), path);
        has_symbols &= i > 0 || !object || object->has_symbols;
        if (!object || !object_read_functions(object) || (i > 0 && !exports_any(object, pairs)))
            continue;
        g_autofree struct plan *plan = g_new0(struct plan, 1);
        g_autofree char *name = g_path_get_basename(path);
        g_strlcpy(query->name, name, sizeof query->name);
        query->stubs = query->probe =
            ((const struct function *)object->functions->pdata[0])->code.address / 16 * 16;
        pairs_plan(&(struct draft){object, query, plan}, pairs);
        if (plan->followed & ~found && g_str_has_prefix(name, "libc.so"))
            return fail_with(error, "%s is in the C library, which tenure follows by itself",
                             plan->acquirers[g_bit_nth_lsf(plan->followed & ~found, -1)]);
        if (*plan->warnings)
            return fail_with(error, "%.*s", (int)strcspn(plan->warnings, "\n"), plan->warnings);
        found |= plan->followed;
        for (guint n = 0; n < pairs->len; n++) {
            const struct followed_pair *pair = pairs->pdata[n];
            sought |= (uint32_t)(!pair->object || g_str_has_prefix(name, pair->object)) << n;
        }
    }
    for (guint i = 0; i < pairs->len; i++) {
        const struct followed_pair *pair = pairs->pdata[i];
        if (!(found >> i & 1) && (!pair->object || sought >> i & 1))
            return fail_with(error,
                             "no function called %s is in %s or its libraries; %s. If it is in a "
                             "plugin or a child, say which, as in '%s/%s in FILE'",
                             pair->acquire.name, program,
                             has_symbols ? "check its spelling, and that it is not always inlined"
                                         : "the program is stripped, so install its debug file",
                             pair->acquire.name, pair->release.name);
    }
    return true;
}
