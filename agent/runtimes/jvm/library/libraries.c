#include "runtimes/jvm/library/libraries.h"

#include "runtimes/jvm/library/probes.h"
#include "runtimes/jvm/library/receiver.h"

#include <stdatomic.h>
#include <string.h>

#define HTTP_5 "HttpClient 5", "org.apache.hc.client5.http.impl.classic.InternalExecRuntime"
#define HTTP_5_TARGET "this.endpointRef.value.poolEntryRef.value.route.targetHost"
#define OKHTTP_3 "OkHttp 3", "okhttp3.internal.connection.StreamAllocation"
#define OKHTTP_4 "OkHttp", "okhttp3.internal.connection.RealCall"
#define JETTY_9(class) "Jetty 9", "org.eclipse.jetty.client." class
#define JETTY_12(class) "Jetty", "org.eclipse.jetty.client.transport." class
#define JDK_REQUEST "HttpClient.send", "jdk.internal.net.http.MultiExchange"
#define JDK_BODY(class) "HttpResponse.body", "jdk.internal.net.http." class
#define JDK_STREAM JDK_BODY("ResponseSubscribers$HttpResponseInputStream")
#define LUCENE(class) "ReferenceManager.acquire", "org.apache.lucene." class
#define SOLR(class) "SolrCore.getSearcher", "org.apache.solr." class
#define PEER(path) path ".host", path ".port"

const struct library_call library_calls[] = {
    {HTTP_5, "acquireEndpoint", CALL_LENDS, "this", HTTP_5_TARGET ".host.name",
     HTTP_5_TARGET ".host.port", .only_while = "this.endpointRef.value"},
    {HTTP_5, "releaseEndpoint", CALL_HAS_ENDED, "this"},
    {HTTP_5, "discardEndpoint", CALL_ENDS, "this"},

    {OKHTTP_3, "newStream", CALL_ASKS, "this", PEER("this.address.url")},
    {"OkHttp 3", "okhttp3.internal.http1.Http1Codec", "openResponseBody", CALL_ANSWERS,
     "this.streamAllocation"},
    {"OkHttp 3", "okhttp3.internal.http2.Http2Codec", "openResponseBody", CALL_ANSWERS,
     "this.streamAllocation"},
    {OKHTTP_3, "streamFinished", CALL_ENDS, "this"},
    {OKHTTP_3, "streamFailed", CALL_ENDS, "this"},
    {OKHTTP_4, "initExchange$okhttp", CALL_ASKS, "this", PEER("this.originalRequest.url")},
    {"OkHttp", "okhttp3.internal.connection.Exchange", "responseHeadersEnd", CALL_ANSWERS,
     "this.call"},
    {OKHTTP_4, "callDone", CALL_ENDS, "this"},

    {JETTY_9("HttpExchange"), "<init>", CALL_ASKS, "this", PEER("this.request")},
    {JETTY_9("HttpReceiver"), "responseBegin", CALL_ANSWERS, "argument"},
    {JETTY_9("HttpExchange"), "completeResponse", CALL_ENDS, "this"},
    {JETTY_9("HttpExchange"), "lockedCompleteResponse", CALL_ENDS, "this"},
    {JETTY_12("HttpExchange"), "<init>", CALL_ASKS, "this", PEER("this.request")},
    {JETTY_12("HttpReceiver"), "responseBegin", CALL_ANSWERS, "argument"},
    {JETTY_12("HttpExchange"), "lockedCompleteResponse", CALL_ENDS, "this"},
    {JETTY_12("HttpExchange"), "completeResponse", CALL_ENDS, "this"},

    // Its timer is cancelled whichever way a request ends. Only a streamed body can be left open.
    {JDK_REQUEST, "<init>", CALL_ASKS, "this", PEER("this.request.uri")},
    {JDK_REQUEST, "cancelTimer", CALL_ENDS, "this"},
    {JDK_BODY("HttpClientImpl"), "send", CALL_LENDS, "result.body", PEER("result.uri"),
     .is_lent_once = true},
    {JDK_STREAM, "onComplete", CALL_ENDS, "this", .is_lent_once = true},
    {JDK_STREAM, "onError", CALL_ENDS, "this", .is_lent_once = true},
    {JDK_STREAM, "close", CALL_ENDS, "this", .is_lent_once = true},

    // A program may give its searcher back through the manager, or straight to the reader.
    {LUCENE("search.ReferenceManager"), "acquire", CALL_SHARES,
     "result.reader|result.searcher.reader|result"},
    {LUCENE("index.IndexReader"), "decRef", CALL_UNSHARES, "this", .unless_from = "swapReference"},
    {LUCENE("index.IndexReader"), "reportCloseToParentReaders", CALL_ENDS, "this"},

    // Solr counts its own uses of a searcher together with its borrowers'.
    {SOLR("util.RefCounted"), "incref", CALL_COUNTS, "this", .only_while = "this.resource.reader"},
    {SOLR("core.SolrCore"), "getSearcher", CALL_SHARES, "result", "result.resource",
     .descriptor = "()Lorg/apache/solr/util/RefCounted;"},
    {SOLR("util.RefCounted"), "decref", CALL_UNSHARES, "this"},

    {"allocateDirect", "java.nio.DirectByteBuffer", "<init>", CALL_MAKES_BUFFER, "this",
     .descriptor = "(I)V"},
    {"allocateDirect", "java.nio.DirectByteBuffer$Deallocator", "run", CALL_ENDS, "this"},
    {"allocateMemory", "jdk.internal.misc.Unsafe", "allocateMemory", CALL_ALLOCATES},
    {"ClassLoader", "java.lang.ClassLoader", "<init>", CALL_MAKES_LOADER, "this",
     .descriptor = "(Ljava/lang/Void;Ljava/lang/String;Ljava/lang/ClassLoader;)V"},
    {"OutOfMemoryError", "java.lang.OutOfMemoryError", "<init>", CALL_MAKES_ERROR, "argument",
     .descriptor = "(Ljava/lang/String;)V"},
};

enum { CALL_COUNT = sizeof library_calls / sizeof *library_calls };
_Static_assert(CALL_COUNT <= 64, "each row has a bit");

static _Atomic uint64_t ends_seen; // A bit for each row.

bool libraries_list(const char *class_name)
{
    for (size_t row = 0; row < CALL_COUNT; row++)
        if (strcmp(library_calls[row].class_name, class_name) == 0)
            return true;
    return false;
}

bool libraries_choose(const char *class_name, const char *method, const char *descriptor,
                      struct insertion *insertion, uint64_t *rows)
{
    for (size_t row = 0; row < CALL_COUNT; row++) {
        const struct library_call *call = &library_calls[row];
        if (strcmp(call->method, method) != 0 || strcmp(call->class_name, class_name) != 0 ||
            (call->descriptor && strcmp(call->descriptor, descriptor) != 0))
            continue;
        insertion->event = (uint8_t)(EVENT_FIRST_CALL + row);
        insertion->at_returns = call->action <= CALL_HAS_ENDED;
        *rows |= 1ULL << row;
        return true;
    }
    return false;
}

void libraries_note_placed(uint64_t rows)
{
    for (size_t placed = 0; placed < CALL_COUNT; placed++) {
        const struct library_call *end = &library_calls[placed];
        bool ends = end->action == CALL_ENDS || end->action == CALL_HAS_ENDED ||
                    end->action == CALL_UNSHARES;
        if (!(rows >> placed & 1) || !ends)
            continue;
        for (size_t row = 0; row < CALL_COUNT; row++)
            ends_seen |= (uint64_t)(strcmp(library_calls[row].library, end->library) == 0) << row;
    }
}

bool libraries_see_end(const struct library_call *call)
{
    return ends_seen >> (call - library_calls) & 1;
}

bool libraries_change_loaded(JNIEnv *env)
{
    static const char *const names[] = {"java/nio/DirectByteBuffer", "jdk/internal/misc/Unsafe",
                                        "java/lang/ClassLoader", "java/lang/OutOfMemoryError"};
    enum { COUNT = sizeof names / sizeof *names };
    jclass classes[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        classes[i] = JNI(FindClass, names[i]);
        if (jvm_clear_exception(env))
            return false;
    }
    return receiver_ensure(env) && JVMTI(RetransformClasses, COUNT, classes);
}
