#include "commands/diff/print.h"

#include "report/json_values.h"

static json_t *side_json(const struct side *side)
{
    return json_pack("{sI sf sI sI}", "processes", (json_int_t)side->processes, "running_s",
                     side->running_s, "leaks", (json_int_t)side->leaks, "suspects",
                     (json_int_t)side->suspects);
}

static json_t *holding_json(const struct holding *held)
{
    bool judged = held->live > 0 || held->verdict == VERDICT_LEAK;
    return json_pack("{sI sI sI sb ss? so?}", "live", (json_int_t)held->live, "live_bytes",
                     (json_int_t)held->live_bytes, "owned_bytes", (json_int_t)held->owned_bytes,
                     "estimated", held->estimated, "verdict",
                     judged ? verdict_name(held->verdict) : NULL, "finding",
                     held->finding ? json_sprintf(SITE_ID_FORMAT, held->finding->id) : NULL);
}

static json_t *change_json(const struct change *change)
{
    return json_pack("{ss ss* ss so ss sb so so so}", "change", change_names[change->type], "doubt",
                     change->doubt, "kind", kind_traits[change->kind].name, "id",
                     json_sprintf(SITE_ID_FORMAT, change->id), "location", change->location,
                     "owned", change->owned, "before", holding_json(&change->held[BEFORE]), "after",
                     holding_json(&change->held[AFTER]), "stack", json_of_stack(change->stack));
}

static void print_value(const char *lead, json_t *value)
{
    fputs(lead, stdout);
    json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
    json_decref(value);
}

// A site at a time, so that memory does not grow with the output.
void comparison_print_json(const struct comparison *comparison)
{
    json_t *warnings = json_array();
    for (guint i = 0; i < comparison->warnings->len; i++)
        json_array_append_new(warnings, json_string(comparison->warnings->pdata[i]));
    print_value("{\"version\": 1, \"before\": ", side_json(&comparison->sides[BEFORE]));
    print_value(", \"after\": ", side_json(&comparison->sides[AFTER]));
    print_value(", \"suppressed_sites\": ", json_integer(comparison->suppressed_sites));
    print_value(", \"warnings\": ", warnings);
    fputs(", \"sites\": [", stdout);
    const char *separator = "\n";
    for (guint i = 0; i < comparison->changes->len; i++) {
        const struct change *change = comparison->changes->pdata[i];
        if (change->type == CHANGE_NONE && change->held[AFTER].verdict != VERDICT_LEAK)
            continue;
        print_value(separator, change_json(change));
        separator = ",\n";
    }
    puts("]}");
}
