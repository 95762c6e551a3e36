// The rows of the page's table.
#include "report/html/content.h"

#include "report/wording.h"

enum { ROW_LABELS = 3, ROW_HANDLES = 3, OTHER_RANKINGS_SHARE = 8 };

static json_t *of_trend(const struct site *site)
{
    json_t *levels = json_array();
    for (int i = 0; i < SITE_TREND_POINTS; i++)
        json_array_append_new(levels, json_integer(site->trend[i]));
    return levels;
}

static json_t *of_site(struct content *content, const struct site *site, guint process_index)
{
    g_autofree struct stack *stack = site_stack(site);
    g_auto(GStrv) evidence = site_evidence(site);
    struct finding_figures rate = {.growth_per_hour = site->growth_per_hour,
                                   .growth_bytes_per_hour = site->growth_bytes_per_hour};
    json_t *row =
        json_pack("{si ss ss sb sb so so sI sI sI sI sI so so so so so so ss?}", "process",
                  (int)process_index, "verdict", verdict_name(site->verdict), "kind",
                  kind_traits[site->kind].name, "sized", kind_traits[site->kind].sized, "estimated",
                  site->estimated, "location", content_take(stack_site_location(site, stack)),
                  "acquirer", content_text(site->acquirer), "live", (json_int_t)site->live, "bytes",
                  (json_int_t)(site->live_bytes + site->owned_bytes), "peak",
                  (json_int_t)site_weight(site, RANK_PEAK), "allocations",
                  (json_int_t)site->acquired, "churn", (json_int_t)site->short_lived, "growth",
                  content_take(wording_growth(site->kind, &rate)), "trend", of_trend(site),
                  "evidence", content_sentences(evidence), "stack", content_stack(content, stack),
                  "labels", content_labels(site->labels, ROW_LABELS), "handles",
                  content_handles(site->handles, ROW_HANDLES), "inside",
                  site_is_inside_owner(site) ? kind_traits[site->owner->kind].plural : NULL);
    if (site->scan)
        json_object_update_new(row,
                               json_pack("{sI sI so}", "lost", (json_int_t)site->scan->lost_bytes,
                                         "retained", (json_int_t)site->scan->retained_bytes, "path",
                                         content_take(site_path_from_root(site))));
    return row;
}

void content_add_sites(struct content *content, json_t *rows, const struct process *process,
                       guint process_index, guint quota)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    struct report_request request = *content->request;
    for (int turn = 0; turn < RANK_COUNT; turn++) {
        request.ranking = (content->request->ranking + turn) % RANK_COUNT;
        g_autoptr(GPtrArray) sites = report_ranked_sites(&request, process);
        guint count = MIN(sites->len, turn ? quota / OTHER_RANKINGS_SHARE : quota / 2);
        for (guint i = 0; i < count; i++)
            if (g_hash_table_add(listed, sites->pdata[i]))
                json_array_append_new(rows, of_site(content, sites->pdata[i], process_index));
    }
}
