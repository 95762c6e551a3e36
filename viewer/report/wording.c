#include "report/wording.h"

#include "model/runtime.h"
#include "text/words.h"

char *wording_verdict(const struct conclusion *conclusion)
{
    struct words leaks = words_counted(conclusion->leaks, "leak", "leaks");
    struct words suspects = words_counted(conclusion->suspects, "suspect", "suspects");
    if (conclusion->distressed && conclusion->findings->len == 0)
        return g_strdup_printf(
            "%s short of memory, though no leak was found.",
            words_counted(conclusion->distressed, "process ran", "processes ran").text);
    int64_t slow = 0;
    bool over = true;
    for (guint i = 0; i < conclusion->findings->len; i++) {
        const struct finding_part *lead = ((struct finding *)conclusion->findings->pdata[i])->lead;
        slow += lead->condition == CONDITION_SLOW_PEER;
        over &= lead->is_over;
    }
    if (slow > 0 && slow == conclusion->findings->len && !conclusion->unseen)
        return g_strdup_printf(
            "No leaks found, but %s slow.",
            words_counted(slow, over ? "peer was" : "peer is", over ? "peers were" : "peers are")
                .text);
    if (conclusion->leaks && conclusion->suspects)
        return g_strdup_printf("%s and %s.", leaks.text, suspects.text);
    if (conclusion->leaks || conclusion->suspects)
        return g_strdup_printf("%s.", conclusion->leaks ? leaks.text : suspects.text);
    if (conclusion->doubts->len)
        return g_strdup("Cannot tell whether anything leaks.");
    if (conclusion->unseen)
        return g_strdup_printf("No leak in what was seen, which leaves out %s.",
                               conclusion->unseen);
    return g_strdup(conclusion->rising || conclusion->growing->len ? "No leaks found so far."
                                                                   : "No leaks found.");
}

char *wording_growth(enum kind kind, const struct finding_figures *figures)
{
    double rate =
        kind_traits[kind].sized ? figures->growth_bytes_per_hour : figures->growth_per_hour;
    if (rate <= 0)
        return g_strdup("");
    return g_strdup(words_rate(kind, rate, rate).text);
}

// ", keeping 3.1 MB in 208 mappings": what a lease costs may be files that it keeps open.
static char *kept_by_leases(const struct finding *finding)
{
    struct amount kept = {0};
    for (guint i = 0; kind_traits[finding->kind].borrowed && i < finding->parts->len; i++) {
        const GArray *pieces = ((struct finding_part *)finding->parts->pdata[i])->pieces;
        for (guint j = 0; j < pieces->len; j++) {
            const struct piece *piece = &g_array_index(pieces, struct piece, j);
            kept.live += piece->kind == KIND_MMAP ? piece->held.live : 0;
            kept.bytes += piece->kind == KIND_MMAP ? piece->held.bytes : 0;
        }
    }
    return kept.live ? g_strconcat(", keeping ",
                                   words_holding(KIND_MMAP, kept.live, kept.bytes).text, NULL)
                     : g_strdup("");
}

char *wording_finding(const struct finding *finding)
{
    if (finding->lead->summary)
        return g_strconcat("SUSPECT: ", finding->lead->summary, NULL);
    bool slow = finding->lead->condition == CONDITION_SLOW_PEER;
    g_autofree char *verdict =
        g_ascii_strup(slow ? "slow peer" : verdict_name(finding->verdict), -1);
    g_autofree char *amount = finding_amount(finding);
    g_autofree char *growth = wording_growth(finding->kind, &finding->figures);
    const char *peer = finding->parts->len == 1 || slow ? finding->lead->peer : NULL;
    const char *holder = finding->lead->holder;
    g_autofree char *kept = kept_by_leases(finding);
    return g_strconcat(verdict, ": ", holder ? holder : "", holder ? " -> " : "", amount,
                       peer ? " to " : "", peer ? peer : "", *growth ? ", " : "", growth, kept,
                       NULL);
}

char *wording_growing(const struct finding *finding)
{
    enum { SOON_S = 30, NEVER_S = 365 * 24 * 3600 };
    const struct finding_part *lead = finding->lead;
    g_autofree char *amount = finding_amount(finding);
    g_autofree char *growth = wording_growth(finding->kind, &finding->figures);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s%s%s, at %s", amount, *growth ? ", " : "", growth, finding->location);
    if (lead->wait_s < 0 || lead->wait_s > NEVER_S)
        g_string_append(text, "; look again if it nears a limit");
    else
        g_string_append_printf(text, "; look again %s %s%s",
                               lead->process->state == PROCESS_RUNNING ? "in" : "in a run",
                               words_duration(MAX(lead->wait_s, SOON_S)).text,
                               lead->process->state == PROCESS_RUNNING ? "" : " longer");
    return g_string_free(text, false);
}

char *wording_location(const struct finding *finding)
{
    if (finding->helper)
        return g_strconcat(finding->location, ", through ", finding->helper, NULL);
    return g_strconcat(finding->location, finding->caller ? ", called from " : NULL,
                       finding->caller, NULL);
}

char *wording_place(const struct finding *finding)
{
    g_autofree char *location = wording_location(finding);
    if (finding->lead->last_use)
        return g_strconcat("Last used at ", location, ".", NULL);
    if (finding->lead->summary)
        return g_strconcat("Held up at ", location, ".", NULL);
    if (finding->lead->holder)
        return g_strdup_printf("%s at %s; remove each from its holder when it is done with, or "
                               "bound the holder's size.",
                               finding->lead->blames_keeper ? "Added" : "Allocated", location);
    if (finding->maker)
        return g_strdup_printf("Acquired at %s, inside %s; release what that call made.", location,
                               finding->maker);
    return g_strconcat("Acquired at ", location, finding->releaser ? "; release with " : "",
                       finding->releaser ? finding->releaser : "", ".", NULL);
}

char *wording_pool_remedy(const struct finding *finding)
{
    if (!finding->lead->last_use || !finding->releaser)
        return NULL;
    g_autofree char *opened = site_location(finding->lead->sites->pdata[0]);
    return g_strdup_printf("Opened at %s. Return each to its pool, or release it with %s.", opened,
                           finding->releaser);
}

static struct words limit_figure(const struct limit *limit, int64_t figure)
{
    return resource_traits[limit->resource].counted ? words_count(figure)
                                                    : words_bytes((double)figure);
}

char *wording_limit(const struct limit *limit)
{
    return g_strdup_printf("%s of %s %s (%s)",
                           limit->used < 0 ? "?" : limit_figure(limit, limit->used).text,
                           limit_figure(limit, limit->maximum).text, limit->name, limit->source);
}

static char *forecast_of(const struct process *process)
{
    enum { HORIZON_S = 365 * 24 * 3600 };
    for (guint i = 0; i < process->limits->len; i++) {
        const struct limit *limit = &g_array_index(process->limits, struct limit, i);
        if (!resource_traits[limit->resource].counted || limit->used < limit->maximum)
            continue;
        g_autofree char *use = wording_limit(limit);
        return g_strdup_printf("It %s out of %s: %s.", process->final ? "ran" : "has run",
                               limit->name, use);
    }
    char *condition = process->runtime->condition ? process->runtime->condition(process) : NULL;
    if (condition)
        return condition;
    const struct limit *limit = process_nearest_limit(process);
    if (!limit || limit->exhausted_in_s > HORIZON_S || process->oom_killed > 0)
        return NULL;
    return g_strdup_printf("At this rate it %s its %s limit of %s (%s) in %s.",
                           process->state == PROCESS_RUNNING ? "reaches" : "would have reached",
                           resource_traits[limit->resource].adjective,
                           limit_figure(limit, limit->maximum).text, limit->source,
                           words_duration(limit->exhausted_in_s).text);
}

char *wording_outlook(const struct process *process, bool has_findings)
{
    bool ended_well = process->state == PROCESS_EXITED || process->state == PROCESS_EXECED;
    g_autofree char *forecast = has_findings || !ended_well ? forecast_of(process) : NULL;
    if (!process->distress)
        return g_steal_pointer(&forecast);
    return g_strjoin(" ", process->distress, forecast, NULL);
}

char *wording_handle(const struct handle *handle)
{
    GString *text = g_string_new(NULL);
    if (handle->descriptor >= 0)
        g_string_append_printf(text, ", fd %d", handle->descriptor);
    if (handle->state || handle->role)
        g_string_append_printf(text, ", %s", handle->state ? handle->state : handle->role);
    if (handle->bytes > 0)
        g_string_append_printf(text, ", %s", words_bytes((double)handle->bytes).text);
    if (handle->unread_bytes > 0)
        g_string_append_printf(text, ", %s unread", words_bytes((double)handle->unread_bytes).text);
    if (handle->idle_s >= 0)
        g_string_append_printf(text, ", idle %s", words_duration(handle->idle_s).text);
    if (handle->inherited)
        g_string_append(text, ", inherited");
    return g_string_free(g_string_erase(text, 0, MIN(text->len, 2)), false);
}

char *wording_series(const struct process *process, enum kind kind)
{
    if (kind_traits[kind].collected && !process->runtime->pools_objects)
        return g_strdup(resource_traits[kind_traits[kind].resource].title);
    if (kind_traits[kind].chart)
        return g_strdup(kind_traits[kind].chart);
    const char *plural = kind_traits[kind].plural;
    return g_strdup_printf("%c%s", g_ascii_toupper(*plural), plural + 1);
}
