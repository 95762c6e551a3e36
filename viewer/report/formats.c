#include "report/report.h"

#include "text/progress.h"

#include <unistd.h>

const struct report_format report_formats[] = {
    {"text", ".txt", false, report_write_text},
    {"json", ".json", false, report_write_json},
    {"html", ".html", false, report_write_html},
    {"pprof", ".pb.gz", true, report_write_pprof},
    {"folded", ".folded", false, report_write_folded},
    {0},
};

bool report_each_process(const struct report_request *request,
                         void (*visit)(struct process *process, void *context), void *context,
                         GError **error)
{
    const GPtrArray *processes = model_processes(request->model);
    struct progress progress = progress_start("Writing processes");
    bool shares_terminal = isatty(fileno(request->out));
    bool read = true;
    for (guint i = 0; read && i < processes->len; i++) {
        struct process *process = processes->pdata[i];
        if (!shares_terminal)
            progress_update(&progress, i, processes->len);
        bool was_loaded = process->sites != NULL;
        read = process_load_sites(process, error);
        if (read)
            visit(process, context);
        if (!was_loaded && processes->len > 1)
            process_shed(process);
    }
    progress_finish(&progress);
    return read && model_check(request->model, error);
}

GPtrArray *report_ranked_sites(const struct report_request *request, const struct process *process)
{
    GPtrArray *sites = g_ptr_array_new();
    for (guint i = 0; i < process->sites->len; i++) {
        struct site *site = process->sites->pdata[i];
        if (site->live > 0 || site->part || site_weight(site, request->ranking) > 0)
            g_ptr_array_add(sites, site);
    }
    if (request->ranking != RANK_LEAK)
        sites_sort(sites, request->ranking);
    return sites;
}

bool report_profiles_kind(const struct report_request *request, enum kind kind)
{
    return (request->selection && request->selection->kinds) || kind_is_allocation(kind);
}
