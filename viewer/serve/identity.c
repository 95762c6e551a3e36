#include "serve/identity.h"

#include "serve/exposition.h"

enum { MAX_OWN_LABELS = 16, MAX_NAME_BYTES = 64 };

// Tenure's own, and those that mean something to Prometheus.
static const char *const reserved[] = {"host",     "program",  "pid",  "copy",     "kind",
                                       "peer",     "resource", "site", "location", "verdict",
                                       "job",      "instance", "le",   "quantile", "alertname",
                                       "severity", NULL};

static char *label_name(const char *key)
{
    g_autofree char *name = g_ascii_strdown(key, MIN(strlen(key), MAX_NAME_BYTES));
    g_strcanon(name, G_CSET_a_2_z G_CSET_DIGITS, '_');
    bool usable = g_ascii_isalpha(*name) && !g_strv_contains(reserved, name);
    return g_strconcat(usable ? "" : "label_", name, NULL);
}

static void add_own_labels(GString *labels, const struct process *process)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < MIN(process->labels->len, MAX_OWN_LABELS); i++) {
        const struct label *label = &g_array_index(process->labels, struct label, i);
        char *name = label_name(label->key);
        if (g_hash_table_add(names, name) && *label->value)
            exposition_label(labels, name, label->value);
    }
}

const char *identity_labels(const struct process *process, GHashTable *taken)
{
    g_autoptr(GString) labels = g_string_new(NULL);
    exposition_label(labels, "host", process->host);
    exposition_label(labels, "program", process->name);
    g_string_append_printf(labels, ",pid=\"%d\"", process->pid);
    add_own_labels(labels, process);
    // A restarted container has the same pid again, and one repeated series spoils a whole scrape.
    size_t length = labels->len;
    for (int copy = 2; g_hash_table_contains(taken, labels->str); copy++)
        g_string_append_printf(g_string_truncate(labels, length), ",copy=\"%d\"", copy);
    char *text = g_strdup(labels->str);
    g_hash_table_add(taken, text);
    return text;
}
