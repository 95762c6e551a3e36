#include "cli/command.h"
#include "commands/check/threshold.h"
#include "model/model.h"
#include "report/page.h"
#include "text/words.h"

enum { EXIT_CLEAN, EXIT_LEAKS };
enum { PROCESSES_NAMED = 5, DOUBTS_SHOWN = 10 };

static struct {
    char **allow;
    char **max;
    gboolean suspects;
} given;

static struct page page;

static const GOptionEntry options[] = {
    {"allow", 0, 0, G_OPTION_ARG_STRING_ARRAY, (void *)&given.allow,
     "Tolerate leaks of up to this in a process, as in socket=2 or heap=64k; repeatable",
     "KIND=AMOUNT"},
    {"max", 0, 0, G_OPTION_ARG_STRING_ARRAY, (void *)&given.max,
     "Fail if a process holds more than this, whatever the verdicts; repeatable", "KIND=AMOUNT"},
    {"suspects", 0, 0, G_OPTION_ARG_NONE, &given.suspects,
     "Fail on suspects and on what is growing, as well as on leaks"},
    {0},
};

struct tally {
    int64_t failed_findings;
    int64_t passed_findings;
    int64_t excesses;
    int64_t oom_kills;
};

static bool counts(enum verdict verdict)
{
    return verdict == VERDICT_LEAK || (verdict >= VERDICT_GROWING && given.suspects);
}

// For each process that has findings, a struct amount per kind.
static GHashTable *sum_findings(const GPtrArray *findings)
{
    GHashTable *sums = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = findings->pdata[i];
        for (guint j = 0; j < finding->parts->len; j++) {
            const struct finding_part *part = finding->parts->pdata[j];
            struct amount *sum = g_hash_table_lookup(sums, part->process);
            if (!sum)
                g_hash_table_insert(sums, part->process, sum = g_new0(struct amount, KIND_COUNT));
            if (counts(part->verdict)) {
                sum[finding->kind].live += part->figures.live;
                sum[finding->kind].bytes += part->figures.live_bytes;
                if (kind_is_plain_memory(finding->kind))
                    sum[finding->kind].bytes += part->figures.owned_bytes;
            }
        }
    }
    return sums;
}

static bool fails(const struct finding *finding, GHashTable *sums, const struct threshold *allowed)
{
    for (guint i = 0; i < finding->parts->len; i++) {
        const struct finding_part *part = finding->parts->pdata[i];
        const struct amount *sum = g_hash_table_lookup(sums, part->process);
        if (counts(part->verdict) &&
            !threshold_admits(allowed, sum[finding->kind].live, sum[finding->kind].bytes))
            return true;
    }
    return false;
}

static void print_finding(const struct finding *finding, bool failed)
{
    g_autofree char *amount = finding_amount(finding);
    g_autoptr(GString) who = g_string_new(NULL);
    for (guint i = 0; i < MIN(finding->parts->len, PROCESSES_NAMED); i++) {
        const struct finding_part *part = finding->parts->pdata[i];
        g_autofree char *title = process_title(part->process, true);
        g_string_append_printf(who, "%s%s", i ? ", " : "", title);
    }
    if (finding->parts->len > PROCESSES_NAMED)
        g_string_append_printf(who, " and %u more", finding->parts->len - PROCESSES_NAMED);
    page_say(&page, 0, failed ? STYLE_ALARM : STYLE_PLAIN, "%s%s: %s from %s, in %s",
             !failed && counts(finding->verdict) ? "allowed " : "", verdict_name(finding->verdict),
             amount, finding->location, who->str);
}

static void check_findings(const GPtrArray *findings, const struct threshold allowed[KIND_COUNT],
                           struct tally *tally)
{
    g_autoptr(GHashTable) sums = sum_findings(findings);
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = findings->pdata[i];
        bool failed = fails(finding, sums, &allowed[finding->kind]);
        print_finding(finding, failed);
        tally->failed_findings += failed;
        tally->passed_findings += !failed;
    }
}

// What a process inherited is its parent's to answer for.
static void check_maximum(const struct process *process, enum kind kind,
                          const struct threshold *maximum, struct tally *tally)
{
    struct amount sum = {0};
    const struct site *largest = NULL;
    for (guint i = 0; i < process->sites->len; i++) {
        const struct site *site = process->sites->pdata[i];
        if (site->kind != kind || site->live <= site->inherited)
            continue;
        sum.live += site->live - site->inherited;
        sum.bytes += site->live_bytes;
        if (!largest || site_weight(site, RANK_LIVE) > site_weight(largest, RANK_LIVE))
            largest = site;
    }
    if (!largest || threshold_admits(maximum, sum.live, sum.bytes))
        return;
    g_autofree char *title = process_title(process, true);
    g_autofree char *location = site_location(largest);
    page_say(&page, 0, STYLE_ALARM, "over --max: %s holds %s, most from %s", title,
             words_holding(kind, sum.live, sum.bytes).text, location);
    tally->excesses++;
}

static bool check_maxima(struct model *model, const struct threshold maxima[KIND_COUNT],
                         struct tally *tally, GError **error)
{
    const GPtrArray *processes = model_processes(model);
    for (guint i = 0; given.max && i < processes->len; i++) {
        struct process *process = processes->pdata[i];
        if (process->state == PROCESS_EXECED)
            continue;
        if (!process_load_sites(process, error))
            return false;
        for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++)
            if (maxima[kind].given)
                check_maximum(process, kind, &maxima[kind], tally);
        process_shed(process);
    }
    return true;
}

// Whatever the verdicts, a process that ran out of memory has not passed.
static void check_oom_kills(const GPtrArray *processes, struct tally *tally)
{
    for (guint i = 0; i < processes->len; i++) {
        const struct process *process = processes->pdata[i];
        if (process->oom_killed <= 0 && !process->distress)
            continue;
        g_autofree char *title = process_title(process, true);
        g_autofree char *fate = process_fate(process);
        page_say(&page, 0, STYLE_ALARM, "out of memory: %s %s%s%s", title, fate,
                 process->distress ? ". " : "", process->distress ?: "");
        tally->oom_kills++;
    }
}

static void print_suppressions(const struct model *model)
{
    const GPtrArray *processes = model_processes(model);
    const GPtrArray *rules = selection_given.suppressions;
    for (guint rule = 0; rules && rule < rules->len; rule++) {
        const char *pattern = ((struct suppression *)rules->pdata[rule])->pattern;
        struct suppressed sum = {0};
        for (guint i = 0; i < processes->len; i++) {
            const GArray *list = ((struct process *)processes->pdata[i])->suppressed;
            for (guint j = 0; list && j < list->len; j++) {
                const struct suppressed *hidden = &g_array_index(list, struct suppressed, j);
                if (hidden->pattern == pattern) {
                    sum.sites += hidden->sites;
                    sum.live += hidden->live;
                }
            }
        }
        if (sum.sites)
            page_say(&page, 0, STYLE_PLAIN, "suppressed by %s: %s holding %s",
                     ((struct suppression *)rules->pdata[rule])->title,
                     words_counted(sum.sites, "site", "sites").text,
                     words_counted(sum.live, "handle", "handles").text);
    }
}

static int print_outcome(const struct tally *tally, const struct conclusion *conclusion,
                         int64_t processes)
{
    const GPtrArray *doubts = conclusion->doubts;
    for (guint i = 0; i < MIN(doubts->len, DOUBTS_SHOWN); i++)
        page_say(&page, 0, STYLE_CAUTION, "doubt: %s", (char *)doubts->pdata[i]);
    if (doubts->len > DOUBTS_SHOWN)
        printf("and %u more doubts\n", doubts->len - DOUBTS_SHOWN);

    bool failed = tally->failed_findings || tally->excesses || tally->oom_kills;
    printf("%s: %s checked",
           failed        ? "FAILED"
           : doubts->len ? "COULD NOT TELL"
                         : "PASSED",
           words_counted(processes, "process", "processes").text);
    const struct {
        int64_t count;
        const char *what;
    } figures[] = {
        {tally->failed_findings, given.suspects ? "leaking, suspect or growing" : "leaking"},
        {tally->excesses, "over --max"},
        {tally->oom_kills, "out of memory"},
        {tally->passed_findings, "tolerated"},
        {given.suspects ? 0 : conclusion->growing->len, "growing"},
        {conclusion->suppressed_sites, "suppressed"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        if (figures[i].count)
            printf("; %s: %s", figures[i].what, words_count(figures[i].count).text);
    puts(tally->failed_findings ? "\n'tenure report' gives the stacks and the evidence." : "");
    if (failed)
        return EXIT_LEAKS;
    return doubts->len ? EXIT_TROUBLE : EXIT_CLEAN;
}

static int run_check(char **arguments, GError **error)
{
    struct threshold allowed[KIND_COUNT] = {0};
    struct threshold maxima[KIND_COUNT] = {0};
    if (!thresholds_parse(allowed, given.allow, error) ||
        !thresholds_parse(maxima, given.max, error))
        return EXIT_TROUBLE;
    g_autoptr(Model) model = (given.max ? model_open : model_open_to_conclude)(
        (const char *const *)arguments, &selection_given, error);
    struct tally tally = {0};
    page = page_on(stdout);
    if (!model || !check_maxima(model, maxima, &tally, error))
        return EXIT_TROUBLE;
    const struct conclusion *conclusion = model_conclude(model, error);
    if (!conclusion || !model_check(model, error))
        return EXIT_TROUBLE;
    g_autoptr(GPtrArray) findings = g_ptr_array_new();
    g_ptr_array_extend(findings, conclusion->findings, NULL, NULL);
    if (given.suspects)
        g_ptr_array_extend(findings, conclusion->growing, NULL, NULL);
    check_findings(findings, allowed, &tally);
    for (guint i = 0; i < conclusion->notes->len; i++)
        page_say(&page, 0, STYLE_PLAIN, "note: %s", (char *)conclusion->notes->pdata[i]);
    check_oom_kills(model_processes(model), &tally);
    print_suppressions(model);
    return print_outcome(&tally, conclusion, model_processes(model)->len);
}

COMMAND(check, .order = 70, .arguments = "[TARGET...]",
        .summary = "Pass or fail recordings, for CI",
        .description =
            "The exit status is 0 for no leaks, 1 for leaks or running out of memory, and 2 if it "
            "could not "
            "tell, as when a run was too short to judge, a real part of what it held was still "
            "rising, or its recording is incomplete.",
        .options = options, .more_options = selection_options, .run = run_check);
