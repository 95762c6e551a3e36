// The leading sites by what they hold, their peak, their allocations or their churn.
#include "report/text_parts.h"

#include "text/words.h"

// Copies of the leading sites so far: a process's own go when it is shed.
struct leaders {
    const struct text *text;
    GPtrArray *sites;
};

static void take_leaders(struct process *process, void *context)
{
    struct leaders *leaders = context;
    const struct report_request *request = leaders->text->request;
    g_autoptr(GPtrArray) sites = report_ranked_sites(request, process);
    guint most = request->top ? (guint)request->top : G_MAXUINT;
    for (guint i = 0; i < MIN(sites->len, most); i++)
        if (site_weight(sites->pdata[i], request->ranking) > 0)
            g_ptr_array_add(leaders->sites, g_memdup2(sites->pdata[i], sizeof(struct site)));
    if (leaders->sites->len > most) {
        sites_sort(leaders->sites, request->ranking);
        g_ptr_array_set_size(leaders->sites, (int)most);
    }
}

static char *headline(const struct site *site, enum ranking ranking)
{
    const struct kind_traits *traits = &kind_traits[site->kind];
    struct words acquired = words_holding(site->kind, site->acquired, site->acquired_bytes);
    if (ranking == RANK_PEAK)
        return g_strdup_printf(
            "%s at its peak",
            traits->sized ? words_bytes((double)site->peak_bytes).text
                          : words_counted(site->peak, traits->singular, traits->plural).text);
    if (ranking == RANK_ALLOCATIONS)
        return g_strdup_printf("%s acquired", acquired.text);
    if (ranking == RANK_CHURN)
        return g_strdup_printf(
            "%s released within a tick, of %s acquired",
            words_counted(site->short_lived, traits->singular, traits->plural).text, acquired.text);
    return g_strdup(words_holding(site->kind, site->live, site->live_bytes).text);
}

bool text_ranking(const struct text *text, GError **error)
{
    enum ranking ranking = text->request->ranking;
    g_autoptr(GPtrArray) sites = g_ptr_array_new_with_free_func(g_free);
    if (!report_each_process(text->request, take_leaders, &(struct leaders){text, sites}, error))
        return false;
    sites_sort(sites, ranking);
    page_gap(&text->page);
    page_say(&text->page, 0, STYLE_STRONG, sites->len ? "Sites by %s:" : "No site ranks by %s.",
             ranking_name(ranking));
    for (guint i = 0; i < sites->len; i++) {
        const struct site *site = sites->pdata[i];
        g_autofree struct stack *stack = site_stack(site);
        g_autofree char *location = stack_site_location(site, stack);
        g_autofree char *amount = headline(site, ranking);
        g_autofree char *title = process_title(site->process, text->placed);
        bool several = text->processes->len > 1;
        page_gap(&text->page);
        page_say(&text->page, 0, STYLE_STRONG, "%u. %s%s, at %s", i + 1,
                 site->estimated ? "about " : "", amount, location);
        page_say(&text->page, TEXT_INDENT, STYLE_PLAIN, "%s %s %s: %s (%s).",
                 several ? title : "It", site->process->final ? "ended with" : "holds",
                 site->live ? words_holding(site->kind, site->live, site->live_bytes).text : "none",
                 verdict_name(site->verdict), pattern_name(site->pattern));
        text_stack(text, stack);
    }
    return true;
}
