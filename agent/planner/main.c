// tenure-planner: works out how to patch one object of a program. See ledger/plan.h.
#include "planner/check.h"
#include "planner/linked.h"
#include "planner/pairs.h"
#include "support/follow.h"
#include "support/proc.h"
#include "symboliser/confinement.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

enum { LIFETIME_S = 60 };

static struct plan_query query;
static struct plan plan;

static void terminate_strings(void)
{
    query.name[sizeof query.name - 1] = query.follow[sizeof query.follow - 1] = '\0';
    query.hook_count = MIN(query.hook_count, PLAN_MAX_HOOKS);
    for (struct plan_hook *hook = query.hooks; hook < query.hooks + query.hook_count; hook++)
        hook->library[sizeof hook->library - 1] = hook->name[sizeof hook->name - 1] = '\0';
}

static void make_plan(int file)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", file);
    g_autofree char *path = g_file_read_link(link, NULL);
    struct object *object = object_open(file, path ?: "");
    bool has_library = object && query.hook_count && linked_may_find(object);
    if (!object || !(has_library || *query.follow) || !object_read_functions(object))
        return;
    struct draft draft = {object, &query, &plan};
    if (has_library)
        linked_plan(&draft);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) pairs = *query.follow ? follow_parse(query.follow, &error) : NULL;
    if (pairs)
        pairs_plan(&draft, pairs);
    else if (error)
        draft_warn(&draft, FOLLOW_VARIABLE " is ignored: %s", error->message);
}

static int serve(void)
{
    alarm(LIFETIME_S);
    fcntl(STDIN_FILENO, F_SETFL, 0);
    confinement_enter(true);
    confinement_filter_calls();
    g_auto(Descriptor) file = -1;
    if (send(STDIN_FILENO, "", 1, MSG_NOSIGNAL) != 1 ||
        !confinement_receive(&query, sizeof query, &file))
        return 1;
    terminate_strings();
    make_plan(file);
    return send(STDIN_FILENO, &plan, plan_bytes(&plan), MSG_NOSIGNAL) < 0;
}

static int check(const char *program)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) pairs = follow_parse(g_getenv(FOLLOW_VARIABLE) ?: "", &error);
    if (pairs && check_pairs(program, pairs, &error))
        return 0;
    fputs(error->message, stdout);
    return 1;
}

int main(int count, char **arguments)
{
    if (count == 3 && g_str_equal(arguments[1], PLANNER_CHECK))
        return check(arguments[2]);
    if (count == 1 && isfdtype(STDIN_FILENO, S_IFSOCK) == 1)
        return serve();
    fputs(PLANNER_NAME " is started by tenure itself\n", stderr);
    return 2;
}
