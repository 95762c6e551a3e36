// The leading lines by what they hold, their peak, their allocations or their churn.
#include "report/text_parts.h"

#include "text/words.h"

// The sites that one line is to blame for, in all processes.
struct entry {
    struct site sum; // The leading site, with the others' figures added.
    int64_t leading_weight;
    int64_t stacks;
    char *location;
};

struct table {
    enum ranking ranking;
    GHashTable *entries; // By kind and location.
};

static void entry_free(void *item)
{
    g_free(((struct entry *)item)->location);
    g_free(item);
}

// Peaks come at different times, so the line's is at least the highest, and not their sum.
static void add_site(struct entry *entry, const struct site *site, int64_t weight)
{
    struct site *sum = &entry->sum;
    if (weight > entry->leading_weight) {
        entry->leading_weight = weight;
        sum->process = site->process;
        sum->stack = site->stack;
    }
    entry->stacks++;
    sum->kind = site->kind;
    sum->estimated |= site->estimated;
    sum->live += site->live;
    sum->live_bytes += site->live_bytes;
    sum->acquired += site->acquired;
    sum->acquired_bytes += site->acquired_bytes;
    sum->short_lived += site->short_lived;
    sum->peak = MAX(sum->peak, site->peak);
    sum->peak_bytes = MAX(sum->peak_bytes, site->peak_bytes);
}

static void add_process(struct process *process, void *context)
{
    struct table *table = context;
    for (guint i = 0; i < process->sites->len; i++) {
        const struct site *site = process->sites->pdata[i];
        int64_t weight = site_weight(site, table->ranking);
        if (weight <= 0)
            continue;
        g_autofree char *location = site_location(site);
        g_autofree char *key = g_strconcat(kind_traits[site->kind].name, " ", location, NULL);
        struct entry *entry = g_hash_table_lookup(table->entries, key);
        if (!entry) {
            entry = g_new0(struct entry, 1);
            entry->location = g_steal_pointer(&location);
            g_hash_table_insert(table->entries, g_steal_pointer(&key), entry);
        }
        add_site(entry, site, weight);
    }
}

static char *headline(const struct site *site, enum ranking ranking)
{
    const struct kind_traits *traits = &kind_traits[site->kind];
    struct words acquired = words_holding(site->kind, site->acquired, site->acquired_bytes);
    if (ranking == RANK_PEAK)
        return g_strdup_printf(
            "%s or more at its peak",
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

static void put_entry(const struct text *text, guint number, const struct entry *entry)
{
    const struct site *sum = &entry->sum;
    g_autofree char *amount = headline(sum, text->request->ranking);
    page_gap(&text->page);
    page_say(&text->page, 0, STYLE_STRONG, "%u. %s%s, at %s", number,
             sum->estimated ? "about " : "", amount, entry->location);
    if (sum->live > 0 && text->request->ranking != RANK_LIVE)
        page_say(&text->page, TEXT_INDENT, STYLE_PLAIN, "Still held: %s.",
                 words_holding(sum->kind, sum->live, sum->live_bytes).text);
    g_autofree struct stack *stack = site_stack(sum);
    text_stack(text, stack);
    g_autofree char *title = process_title(sum->process, text->placed);
    if (text->processes->len > 1)
        page_say(&text->page, TEXT_INDENT, STYLE_FAINT, "That stack is in %s.", title);
    if (entry->stacks > 1)
        page_say(&text->page, TEXT_INDENT, STYLE_FAINT, "It is the largest of %s stacks.",
                 words_count(entry->stacks).text);
}

bool text_ranking(const struct text *text, GError **error)
{
    enum ranking ranking = text->request->ranking;
    g_autoptr(GHashTable) entries =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, entry_free);
    if (!report_each_process(text->request, add_process, &(struct table){ranking, entries}, error))
        return false;
    g_autoptr(GPtrArray) sums = g_ptr_array_new(); // An entry starts with its sum.
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, entries);
    for (void *entry; g_hash_table_iter_next(&iterator, NULL, &entry);)
        g_ptr_array_add(sums, entry);
    sites_sort(sums, ranking);
    page_gap(&text->page);
    page_say(&text->page, 0, STYLE_STRONG, sums->len ? "Lines by %s:" : "No line ranks by %s.",
             ranking_name(ranking));
    for (guint i = 0; i < text_quota(text, sums->len, text->request->top); i++)
        put_entry(text, i + 1, sums->pdata[i]);
    return true;
}
