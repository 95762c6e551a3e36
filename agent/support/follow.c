#include "support/follow.h"

#include "ledger/plan.h"
#include "support/typed_text.h"

#include <string.h>

#define FUNCTION "((?:[A-Za-z_$][\\w$.]*|::)+)\\s*(?:\\(([^()]*)\\))?"
#define PAIR "^" FUNCTION "\\s*/\\s*" FUNCTION "(?:\\s*(?<!\\w)in\\s+([^\\s/]+))?$"
// A comma inside brackets parts arguments.
#define SEPARATOR "[,;](?![^()]*\\))"

enum { GROUP_ACQUIRE = 1, GROUP_RELEASE = 3, GROUP_OBJECT = 5 };

static void free_pair(void *data)
{
    struct followed_pair *pair = data;
    g_free(pair->acquire.name);
    g_free(pair->release.name);
    g_free(pair->object);
    g_free(pair);
}

static unsigned *role_of(struct followed_function *function, const char *word, bool acquires)
{
    if (g_ascii_strcasecmp(word, acquires ? "*handle" : "handle") == 0)
        return &function->handle;
    if (g_ascii_strcasecmp(word, "pool") == 0)
        return &function->pool;
    return acquires && g_ascii_strcasecmp(word, "size") == 0 ? &function->size : NULL;
}

static bool parse_function(const GMatchInfo *match, int group, struct followed_function *function,
                           GError **error)
{
    bool acquires = group == GROUP_ACQUIRE;
    const char *name = function->name = g_match_info_fetch(match, group);
    g_autofree char *arguments = g_match_info_fetch(match, group + 1);
    g_auto(GStrv) words = g_strsplit(arguments ? g_strstrip(arguments) : "", ",", -1);
    for (unsigned i = 0; words[i]; i++) {
        const char *word = g_strstrip(words[i]);
        unsigned *role = role_of(function, word, acquires);
        if (g_str_equal(word, "_"))
            continue;
        if (!role)
            return fail_with(error, "'%s' cannot be an argument of %s; give %s, pool or _", word,
                             name, acquires ? "size, *handle" : "handle");
        if (*role)
            return fail_with(error, "%s has '%s' twice", name, word);
        if (i >= ARCH_PROBE_ARGUMENTS)
            return fail_with(error, "only the first %d arguments of %s can be read",
                             ARCH_PROBE_ARGUMENTS, name);
        *role = i + 1;
    }
    if (!acquires && !words[0])
        function->handle = 1;
    return acquires || function->handle ||
           fail_with(error, "say which argument of %s is the handle, as in %s(_, handle)", name,
                     name);
}

static bool agree(const struct followed_function *one, const struct followed_function *other)
{
    return !g_str_equal(one->name, other->name) ||
           (one->handle == other->handle && one->size == other->size && one->pool == other->pool);
}

static bool check_last_pair(const GPtrArray *pairs, GError **error)
{
    const struct followed_pair *pair = pairs->pdata[pairs->len - 1];
    if (pairs->len > PLAN_MAX_PAIRS)
        return fail_with(error, "at most %d pairs can be followed", PLAN_MAX_PAIRS);
    if (!pair->acquire.pool != !pair->release.pool)
        return fail_with(error, "give a pool for both %s and %s, or for neither",
                         pair->acquire.name, pair->release.name);
    for (guint i = 0; i < pairs->len; i++) {
        const struct followed_pair *other = pairs->pdata[i];
        bool acquirer_releases = g_str_equal(pair->acquire.name, other->release.name);
        if (acquirer_releases || g_str_equal(pair->release.name, other->acquire.name))
            return fail_with(error, "%s cannot both acquire and release",
                             acquirer_releases ? pair->acquire.name : pair->release.name);
        bool acquirers_agree = agree(&pair->acquire, &other->acquire);
        if (!acquirers_agree || !agree(&pair->release, &other->release))
            return fail_with(error, "%s has other arguments in an earlier pair",
                             acquirers_agree ? pair->release.name : pair->acquire.name);
    }
    return true;
}

static bool parse_pair(const char *text, GPtrArray *pairs, GError **error)
{
    g_autoptr(GRegex) form = g_regex_new(PAIR, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return fail_with(error,
                         "'%.200s' is not a pair of functions; give ACQUIRE/RELEASE, as in "
                         "item_alloc/item_free",
                         text);
    struct followed_pair *pair = g_new0(struct followed_pair, 1);
    g_ptr_array_add(pairs, pair);
    if (g_match_info_get_match_count(match) > GROUP_OBJECT)
        pair->object = g_match_info_fetch(match, GROUP_OBJECT);
    return parse_function(match, GROUP_ACQUIRE, &pair->acquire, error) &&
           parse_function(match, GROUP_RELEASE, &pair->release, error) &&
           check_last_pair(pairs, error);
}

static bool parse_lines(char **lines, GPtrArray *pairs, GString *plain, GError **error)
{
    for (guint line = 0; lines[line]; line++) {
        g_auto(GStrv) parts = g_regex_split_simple(SEPARATOR, lines[line], 0, 0);
        for (char **part = parts; *part; part++) {
            if (!*g_strstrip(*part))
                continue;
            if (!parse_pair(*part, pairs, error)) {
                if (lines[1])
                    g_prefix_error(error, "line %u: ", line + 1);
                return false;
            }
            g_string_append_printf(plain, "%s%s", plain->len ? "," : "", *part);
        }
    }
    return pairs->len || fail_with(error, "no pair of functions is given; give ACQUIRE/RELEASE");
}

static char **lines_of(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return typed_text_lines(valid);
}

GPtrArray *follow_parse(const char *text, GError **error)
{
    g_autoptr(GPtrArray) pairs = g_ptr_array_new_with_free_func(free_pair);
    g_autoptr(GString) plain = g_string_new(NULL);
    g_auto(GStrv) lines = lines_of(text);
    bool fits = strlen(text) < PLAN_FOLLOW_BYTES - 1 ||
                fail_with(error, "the pairs are longer than %d bytes", PLAN_FOLLOW_BYTES - 2);
    return fits && parse_lines(lines, pairs, plain, error) ? g_steal_pointer(&pairs) : NULL;
}

char *follow_expand(const char *value, GError **error)
{
    bool is_file = g_file_test(value, G_FILE_TEST_EXISTS);
    g_auto(GStrv) lines = is_file ? typed_file_lines(value, "pairs", error) : lines_of(value);
    g_autoptr(GPtrArray) pairs = g_ptr_array_new_with_free_func(free_pair);
    g_autoptr(GString) plain = g_string_new(NULL);
    if (lines && parse_lines(lines, pairs, plain, error))
        return g_strdup(plain->str);
    if (lines && is_file)
        g_prefix_error(error, "%s: ", value);
    else if (lines && !strchr(value, '('))
        g_prefix_error(error, "there is no such file, and ");
    return NULL;
}
