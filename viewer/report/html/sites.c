// The rows of the page's table.
#include "report/html/content.h"

#include "report/wording.h"

enum { ROW_HANDLES = 3, OTHER_RANKINGS_SHARE = 8 };

static const struct member site_members[] = {
    {"verdict"},  {"kind"},        {"estimated"},  {"location"},       {"acquirer"}, {"live"},
    {"acquired"}, {"short_lived"}, {"lost_bytes"}, {"retained_bytes"}, {"path"},     {"labels", 3},
    {0},
};

static json_t *of_trend(const struct site *site)
{
    json_t *levels = json_array();
    for (int i = 0; i < SITE_TREND_POINTS; i++)
        json_array_append_new(levels, json_integer(site->trend[i]));
    return levels;
}

static json_t *of_site(struct content *content, const struct site *site)
{
    g_autofree struct stack *stack = site_stack(site);
    g_auto(GStrv) sentences = site_evidence(site);
    struct finding_figures rate = {.growth_per_hour = site->growth_per_hour,
                                   .growth_bytes_per_hour = site->growth_bytes_per_hour};
    bool sized = kind_traits[site->kind].sized;
    // Heap that outlives its owners is no longer inside them, and has rows of its own.
    int64_t bytes = site->live_bytes + (site->live ? site->owned_bytes : 0);
    return content_extend(
        json_of_site(site, stack, 0), site_members,
        json_pack("{sb sI sI sf so so so so so ss*}", "sized", sized, "bytes", (json_int_t)bytes,
                  "peak", (json_int_t)site_weight(site, RANK_PEAK), "rate",
                  sized ? rate.growth_bytes_per_hour : rate.growth_per_hour, "growth",
                  content_take(wording_growth(site->kind, &rate)), "trend", of_trend(site),
                  "evidence", content_take(g_strjoinv(" ", sentences)), "stack",
                  content_stack(content, stack), "handles",
                  content_handles(site->handles, ROW_HANDLES), "inside",
                  site_is_inside_owner(site) ? kind_traits[site_owners_kind(site)].plural : NULL));
}

// By the number of a site of `process`: the index of its finding on the page.
static GHashTable *findings_by_site(const GPtrArray *findings, const struct process *process)
{
    GHashTable *indexes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < MIN(findings->len, CONTENT_MAX_FINDINGS); i++) {
        const GPtrArray *parts = ((struct finding *)findings->pdata[i])->parts;
        for (guint j = 0; j < parts->len; j++) {
            const struct finding_part *part = parts->pdata[j];
            for (guint k = 0; part->process == process && k < part->sites->len; k++)
                g_hash_table_insert(
                    indexes, GUINT_TO_POINTER(((struct site *)part->sites->pdata[k])->number),
                    GUINT_TO_POINTER(i));
        }
    }
    return indexes;
}

void content_add_sites(struct content *content, json_t *rows, const struct process *process,
                       guint process_index, guint quota)
{
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) findings = findings_by_site(content->conclusion->findings, process);
    struct report_request request = *content->request;
    for (int turn = 0; turn < RANK_COUNT; turn++) {
        request.ranking = (content->request->ranking + turn) % RANK_COUNT;
        g_autoptr(GPtrArray) sites = report_ranked_sites(&request, process);
        guint count = MIN(sites->len, turn ? quota / OTHER_RANKINGS_SHARE : quota / 2);
        for (guint i = 0; i < count; i++) {
            struct site *site = sites->pdata[i];
            if (!g_hash_table_add(listed, site))
                continue;
            json_t *row = of_site(content, site);
            json_object_set_new(row, "process", json_integer(process_index));
            void *finding = NULL;
            if (g_hash_table_lookup_extended(findings, GUINT_TO_POINTER(site->number), NULL,
                                             &finding))
                json_object_set_new(row, "finding", json_integer(GPOINTER_TO_UINT(finding)));
            json_array_append_new(rows, row);
        }
    }
}
