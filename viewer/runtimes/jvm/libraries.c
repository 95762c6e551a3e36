#include "runtimes/jvm/libraries.h"

#include "runtimes/jvm/heap.h"
#include "text/words.h"

#define LUCENE_LEASE "ReferenceManager.acquire"
#define SOLR_LEASE "SolrCore.getSearcher"
#define CLOSE_HOLDER "close on the object that holds it, or drop the last reference to that"

// The first row that fits decides. Its pattern is for the acquirer, or for any frame's function.
static const struct advice {
    enum kind kind;
    const char *pattern;
    const char *releaser;
} advice[] = {
    {KIND_HEAP, "java.util.zip.Deflater.*", "Deflater.end, or close on its stream"},
    {KIND_HEAP, "java.util.zip.Inflater.*", "Inflater.end, or close on its stream"},
    {KIND_HEAP, "jdk.internal.foreign.*", "Arena.close"},
    {KIND_HEAP, "sun.misc.Unsafe.allocateMemory", "Unsafe.freeMemory"},
    {KIND_HEAP, NULL, CLOSE_HOLDER},
    {KIND_MMAP, "org.apache.lucene.index.SegmentReader.*",
     "close on the reader, or release on its SearcherManager"},
    {KIND_MMAP, NULL, CLOSE_HOLDER},
    {KIND_FILE, NULL, "close"},
    {KIND_SOCKET, NULL, "close"},
    {KIND_THREAD, "java.util.concurrent.*Pool*", "ExecutorService.shutdown, or share one executor"},
    {KIND_THREAD, "java.util.Timer.*", "Timer.cancel"},
    {KIND_THREAD, NULL, "shutdown on its executor, or let it return"},
    {KIND_RESULT, NULL, "ResultSet.close"},
    {KIND_LEASE, "HttpClient 5", "close on the response, or pass execute a response handler"},
    {KIND_LEASE, "OkHttp*", "Response.close"},
    {KIND_LEASE, "Jetty*", "close on the response's stream, or Response.abort"},
    {KIND_LEASE, "HttpResponse.body", "close on the response's body"},
    {KIND_LEASE, LUCENE_LEASE, "SearcherManager.release, in a finally block"},
    {KIND_LEASE, SOLR_LEASE, "decref in a finally block, or close on the request that took it"},
    {KIND_BUFFER, NULL, "its pool, or drop the last reference to it"},
    {KIND_LOADER, NULL, "close, and drop every reference to it, its classes and their objects"},
};

static bool has_frame(const struct stack *stack, size_t depth, const char *pattern)
{
    for (size_t i = 0; i < depth; i++)
        if (g_pattern_match_simple(pattern, stack->frames[i]->function ?: ""))
            return true;
    return false;
}

static bool passes_through(const struct stack *stack, const char *pattern)
{
    return has_frame(stack, stack->blamed, pattern);
}

const char *java_releaser(const struct site *site)
{
    g_autofree struct stack *stack = site_stack(site);
    for (const struct advice *row = advice; row < advice + G_N_ELEMENTS(advice); row++)
        if (row->kind == site->kind &&
            (!row->pattern || g_pattern_match_simple(row->pattern, site->acquirer ?: "") ||
             passes_through(stack, row->pattern)))
            return row->releaser;
    return NULL;
}

static bool starts_with(const struct stack *whole, const struct stack *cut, size_t depth)
{
    return whole->depth >= cut->depth &&
           (depth == 0 || memcmp(whole->frames, cut->frames, depth * sizeof(void *)) == 0);
}

// Only so many of a busy site's blocks get Java frames. The rest end where those would begin.
static bool continues(const struct stack *whole, const struct stack *cut)
{
    if (cut->depth < 2 || !starts_with(whole, cut, cut->depth - 1))
        return false;
    const struct frame *last = cut->frames[cut->depth - 1];
    return !last->function && !last->module;
}

bool java_shares_cause(const struct site *site, const struct stack *stack, const struct site *other,
                       const struct stack *other_stack)
{
    if (site->kind == KIND_HEAP && other->kind == KIND_HEAP)
        return continues(stack, other_stack);
    if (site->kind == other->kind && (site->kind == KIND_BUFFER || site->kind == KIND_LEASE))
        return starts_with(stack, other_stack, other_stack->depth) &&
               g_strcmp0(site->acquirer, other->acquirer) == 0;
    if (site->kind == KIND_LOADER)
        return other->kind != KIND_LOADER && passes_through(other_stack, "*ClassLoader.*");
    // A reader is opened by whoever refreshes it, and kept open by whoever does not release it.
    bool is_searcher =
        g_strcmp0(site->acquirer, LUCENE_LEASE) == 0 || g_strcmp0(site->acquirer, SOLR_LEASE) == 0;
    return is_searcher && other->kind != KIND_LEASE &&
           has_frame(other_stack, other_stack->depth, "org.apache.lucene.index.*Reader*");
}

char *java_remark(const struct finding_part *part)
{
    const struct site *site = part->sites->pdata[0];
    if (site->kind == KIND_BUFFER && site->reached)
        return g_strdup("A search of the Java heap found them still reachable.");
    const struct sample *last =
        site->kind == KIND_LOADER ? java_last_counters(part->process) : NULL;
    if (!last || !(java_counter(last, "MC") > 0))
        return NULL;
    return g_strdup_printf("Each keeps its classes in metaspace, which has reached %s.",
                           words_bytes(java_counter(last, "MC")).text);
}
