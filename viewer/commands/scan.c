#include "commands/scan.h"

#include "cli/command.h"
#include "cli/output.h"
#include "model/model.h"
#include "report/page.h"
#include "support/client.h"
#include "support/proc.h"
#include "text/progress.h"
#include "text/words.h"

#include <poll.h>

enum { INDENT = 3, USUAL_ROWS = 10, PATIENCE_S = 600, REDRAW_MS = 100 };

static gboolean pause_wanted;
static int most_rows = USUAL_ROWS;

static const GOptionEntry options[] = {
    {"pause", 0, 0, G_OPTION_ARG_NONE, &pause_wanted,
     "Stop the process meanwhile, for an exact answer that includes its registers"},
    {"top", 0, 0, G_OPTION_ARG_INT, &most_rows, "Show N of each list, or all for 0 (default: 10)",
     "N"},
    {0},
};

int scan_request(const struct process *process, bool pause, GError **error)
{
    if (process->state != PROCESS_RUNNING || !process->control) {
        fail_with(error,
                  "process %d is no longer running under tenure, so it cannot be scanned; "
                  "'tenure report' shows what was recorded",
                  process->pid);
        return -1;
    }
    struct control_request request = {.type = REQUEST_SCAN, .pid = process->pid, .status = pause};
    return client_send(process->control, request, NULL, error);
}

static int compare_amounts(int64_t a, int64_t b)
{
    return (a < b) - (a > b);
}

// What is lost directly comes first: the rest goes with it.
static int compare_lost(const void *left, const void *right)
{
    const struct reachability *a = (*(struct site *const *)left)->scan;
    const struct reachability *b = (*(struct site *const *)right)->scan;
    int by_directness = compare_amounts(a->lost > a->indirect, b->lost > b->indirect);
    return by_directness ? by_directness : compare_amounts(a->lost_bytes, b->lost_bytes);
}

static int compare_retained(const void *left, const void *right)
{
    return compare_amounts((*(struct site *const *)left)->scan->retained_bytes,
                           (*(struct site *const *)right)->scan->retained_bytes);
}

static guint put_heading(const struct page *page, const char *heading, guint count)
{
    guint shown = most_rows ? MIN(count, (guint)most_rows) : count;
    if (count == 0)
        return 0;
    page_gap(page);
    if (shown < count)
        page_say(page, 0, STYLE_STRONG, "%s (%u of %s; --top 0 shows all)", heading, shown,
                 words_count(count).text);
    else
        page_say(page, 0, STYLE_STRONG, "%s", heading);
    return shown;
}

static void put_lost(const struct page *page, const struct site *site)
{
    const struct reachability *scan = site->scan;
    g_autofree struct stack *stack = site_stack(site);
    g_autofree char *location = stack_site_location(site, stack);
    g_autofree char *caller =
        stack->blamed + 1 < stack->depth && stack->frames[stack->blamed + 1]->role != FRAME_SYSTEM
            ? frame_short_name(stack->frames[stack->blamed + 1])
            : NULL;
    g_autofree char *how =
        g_strdup_printf(", %s only through other lost blocks",
                        scan->indirect == scan->lost ? "all" : words_count(scan->indirect).text);
    page_say(page, INDENT, STYLE_ALARM, "%s from %s%s%s%s",
             words_holding(KIND_HEAP, scan->lost, scan->lost_bytes).text, location,
             caller ? " in " : "", caller ? caller : "", scan->indirect ? how : "");
}

static void put_retained(const struct page *page, const struct site *site)
{
    g_autofree char *location = site_location(site);
    g_autofree char *path = site_path_from_root(site);
    page_say(page, INDENT, STYLE_PLAIN, "%s from %s",
             words_holding(KIND_HEAP, site->scan->retained, site->scan->retained_bytes).text,
             location);
    if (path)
        page_say(page, 2 * INDENT, STYLE_FAINT, "%s", path);
}

static void put_roots(const struct page *page, const GArray *all, bool of_objects)
{
    g_autoptr(GPtrArray) roots = g_ptr_array_new();
    for (guint i = 0; i < all->len; i++)
        if (g_array_index(all, struct root, i).of_objects == of_objects)
            g_ptr_array_add(roots, &g_array_index(all, struct root, i));
    const struct kind_traits *traits = &kind_traits[of_objects ? KIND_OBJECT : KIND_HEAP];
    const char *heading =
        of_objects ? "Holders of objects, estimated from samples" : "Roots, by what they retain";
    for (guint i = 0, shown = put_heading(page, heading, roots->len); i < shown; i++) {
        const struct root *root = roots->pdata[i];
        page_line(page, INDENT, STYLE_PLAIN, "%8s %18s  %s",
                  words_bytes((double)root->retained_bytes).text,
                  words_counted(root->retained, traits->singular, traits->plural).text, root->name);
    }
}

static void print_walk(const struct process *process)
{
    struct page page = page_on(stdout);
    g_autofree char *title = process_title(process, false);
    page_say(&page, 0, STYLE_PLAIN, "Walked the objects of %s, which paused it for %s.", title,
             words_duration((double)process->walk.pause_us / G_USEC_PER_SEC).text);
    if (!process->walk.whole)
        page_say(&page, 0, STYLE_CAUTION,
                 "That was cut short for lack of time or memory. --pause lifts the limit on time.");
    put_roots(&page, process->roots, true);
    page_gap(&page);
}

static void put_doubt(const struct page *page, const GArray *roots)
{
    int64_t blocks = 0;
    int64_t bytes = 0;
    for (guint i = 0; i < roots->len; i++) {
        const struct root *root = &g_array_index(roots, struct root, i);
        if (root->unread) {
            blocks += root->retained;
            bytes += root->retained_bytes;
        }
    }
    if (blocks > 0)
        page_say(page, 0, STYLE_CAUTION,
                 "Of that, %s may be lost too, unless a register points there: --pause tells.",
                 words_holding(KIND_HEAP, blocks, bytes).text);
}

static void print_scan(const struct process *process)
{
    g_autoptr(GPtrArray) losing = g_ptr_array_new();
    g_autoptr(GPtrArray) retaining = g_ptr_array_new();
    struct reachability total = {0};
    for (guint i = 0; i < process->sites->len; i++) {
        struct site *site = process->sites->pdata[i];
        if (!site->scan)
            continue;
        if (site->scan->lost > 0)
            g_ptr_array_add(losing, site);
        if (site->scan->retained > 0)
            g_ptr_array_add(retaining, site);
        total.lost += site->scan->lost;
        total.lost_bytes += site->scan->lost_bytes;
        total.retained += site->scan->retained;
        total.retained_bytes += site->scan->retained_bytes;
    }
    g_ptr_array_sort(losing, compare_lost);
    g_ptr_array_sort(retaining, compare_retained);

    struct page page = page_on(stdout);
    g_autofree char *title = process_title(process, false);
    const struct scan *scan = &g_array_index(process->scans, struct scan, process->scans->len - 1);
    page_say(&page, 0, STYLE_PLAIN, "Scanned %s in %s, %s.", title,
             words_duration((double)scan->duration_us / G_USEC_PER_SEC).text,
             g_str_equal(scan->mode, "paused") ? "with it paused"
             : process->walk.id                ? "without stopping it again"
                                               : "without stopping it");
    page_say(&page, 0, total.lost ? STYLE_ALARM : STYLE_GOOD, "Lost: %s.",
             total.lost ? words_holding(KIND_HEAP, total.lost, total.lost_bytes).text : "nothing");
    page_say(&page, 0, STYLE_PLAIN, "Retained: %s.",
             words_holding(KIND_HEAP, total.retained, total.retained_bytes).text);
    put_doubt(&page, process->roots);
    for (guint i = 0, shown = put_heading(&page, "Lost", losing->len); i < shown; i++)
        put_lost(&page, losing->pdata[i]);
    for (guint i = 0, shown = put_heading(&page, "Retained", retaining->len); i < shown; i++)
        put_retained(&page, retaining->pdata[i]);
    put_roots(&page, process->roots, false);
}

// How many passes a scan needs is not known until its last, so this shows the time so far.
static char *await_reply(int connection, const struct process *process, GError **error)
{
    char activity[80];
    struct progress progress = progress_start(activity);
    g_autoptr(GTimer) timer = g_timer_new();
    int seconds = 0;
    while (seconds < PATIENCE_S && poll(&(struct pollfd){connection, POLLIN}, 1, REDRAW_MS) <= 0) {
        seconds = (int)g_timer_elapsed(timer, NULL);
        g_snprintf(activity, sizeof activity, "Scanning process %d: %d s", process->pid, seconds);
        progress_update(&progress, 0, 0);
    }
    progress_finish(&progress);
    if (seconds < PATIENCE_S)
        return client_read_reply(connection, REDRAW_MS, error);
    fail_with(error, "the recorder did not answer within %d s; it may be stopped", PATIENCE_S);
    return NULL;
}

static int run_scan(char **arguments, GError **error)
{
    if (g_strv_length(arguments) != 1)
        return cli_fail(error, "give one process to scan; 'tenure ps' lists them");
    if (most_rows < 0)
        return cli_fail(error, "--top takes a count, or 0 for all");
    g_autoptr(Model) model = model_open((const char *const *)arguments, &selection_given, error);
    if (!model)
        return EXIT_TROUBLE;
    struct process *process = model_main_process(model);
    guint earlier_scans = process->scans->len;
    uint32_t earlier_tick = process->tick;
    g_auto(Descriptor) connection = scan_request(process, pause_wanted, error);
    g_autofree char *reply = connection < 0 ? NULL : await_reply(connection, process, error);
    bool changed = false;
    if (!reply || !model_refresh(model, &changed, error) || !process_load_sites(process, error))
        return EXIT_TROUBLE;
    bool walked = process->walk.id && process->walk.tick > earlier_tick;
    if (process->scans->len == earlier_scans && !walked)
        return cli_fail(error, "the scan could not be stored in %s; 'tenure report' says why",
                        process->path);
    if (walked)
        print_walk(process);
    if (process->scans->len > earlier_scans)
        print_scan(process);
    return model_check(model, error) ? 0 : EXIT_TROUBLE;
}

COMMAND(scan, .order = 75, .arguments = "PID",
        .summary = "Find the heap blocks that nothing points to, and what holds the rest",
        .description = "The process is not stopped, except that a JVM pauses for up to 10 s while "
                       "its objects are walked. The result is stored in "
                       "its recording, where lost blocks make a site a leak. FILE:PID, or a "
                       "recording, may stand for PID.",
        .options = options, .more_options = selection_process_options, .run = run_scan);
