// tenure-serve, which `tenure serve` becomes: the only part that links the HTTP library.
#include "cli/command.h"
#include "cli/output.h"
#include "report/report.h"
#include "serve/metrics.h"
#include "serve/options.h"
#include "support/proc.h"

#include <errno.h>
#include <microhttpd.h>
#include <netdb.h>
#include <signal.h>

enum { MAX_CONNECTIONS = 64, IDLE_TIMEOUT_S = 30 };

#define PLAIN_TEXT "text/plain; charset=utf-8"

struct request {
    struct fleet *fleet;
    struct MHD_Connection *connection;
    FILE *body;
    GError *error; // Its message can hold paths, so it goes to stderr and not to the client.
};

static const char *parameter(const struct request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

static unsigned refuse(struct request *request, unsigned status, const char *why)
{
    fprintf(request->body, "%s\n", why);
    return status;
}

static unsigned get_index(struct request *request)
{
    fputs("tenure " TENURE_VERSION "\n/metrics\n/debug/pprof/heap\n", request->body);
    return MHD_HTTP_OK;
}

static unsigned get_metrics(struct request *request)
{
    metrics_write(request->fleet, &selection_given, request->body, &request->error);
    return MHD_HTTP_OK;
}

// `which` is as for --process. False if none is left.
static bool keep_matching(struct model *model, const char *which)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_add(names, (char *)which);
    g_autoptr(GHashTable) kept = g_hash_table_new(NULL, NULL);
    const GPtrArray *processes = model_processes(model);
    for (guint i = 0; i < processes->len; i++)
        if (selection_takes_process(&(struct selection){.processes = names}, processes->pdata[i]))
            g_hash_table_add(kept, processes->pdata[i]);
    model_keep_only(model, kept);
    return g_hash_table_size(kept) > 0;
}

static unsigned get_profile(struct request *request)
{
    if (parameter(request, "seconds"))
        return refuse(request, MHD_HTTP_BAD_REQUEST,
                      "There are no delta profiles: take two, and use pprof's -diff_base.");
    g_autoptr(Model) model = fleet_look(request->fleet, &selection_given, false, NULL, NULL).model;
    const char *which = parameter(request, "process");
    if (which && !keep_matching(model, which))
        return refuse(request, MHD_HTTP_NOT_FOUND, "No running process matches.");
    struct report_request report = {model, &selection_given, RANK_LIVE, .out = request->body};
    if (report_write_pprof(&report, &request->error))
        model_check(model, &request->error);
    return MHD_HTTP_OK;
}

static unsigned get_nothing(struct request *request)
{
    return refuse(request, MHD_HTTP_NOT_FOUND, "There are only /metrics and /debug/pprof/heap.");
}

static const struct route {
    const char *path;
    const char *type;
    unsigned (*get)(struct request *request);
} routes[] = {
    {"/", PLAIN_TEXT, get_index},
    {"/metrics", "text/plain; version=0.0.4; charset=utf-8", get_metrics},
    {"/debug/pprof/heap", "application/octet-stream", get_profile},
    {NULL, PLAIN_TEXT, get_nothing},
};

static enum MHD_Result answer(void *fleet, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version G_GNUC_UNUSED,
                              const char *upload G_GNUC_UNUSED, size_t *upload_bytes,
                              void **state G_GNUC_UNUSED)
{
    *upload_bytes = 0;
    const struct route *route = routes;
    while (route->path && !g_str_equal(route->path, path))
        route++;
    g_autofree char *body = NULL;
    size_t bytes = 0;
    struct request request = {fleet, connection, open_memstream(&body, &bytes)};
    if (!request.body)
        return MHD_NO;
    bool reads = g_str_equal(method, "GET") || g_str_equal(method, "HEAD");
    unsigned status =
        reads ? route->get(&request) : refuse(&request, MHD_HTTP_METHOD_NOT_ALLOWED, "Use GET.");
    if (request.error) {
        cli_say("%s", request.error->message);
        g_error_free(request.error);
        rewind(request.body);
        status = refuse(&request, MHD_HTTP_INTERNAL_SERVER_ERROR, "See the server's log.");
    }
    if (fclose(request.body) != 0)
        return MHD_NO;
    struct MHD_Response *response =
        MHD_create_response_from_buffer(bytes, body, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                            status == MHD_HTTP_OK ? route->type : PLAIN_TEXT);
    MHD_add_response_header(response, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

// With no address before the port, it is loopback's.
static int listen_at(const char *place, GError **error)
{
    g_autofree char *url = g_strconcat("http://", strchr(place, ':') ? "" : ":", place, NULL);
    g_autofree char *host = NULL;
    int port = -1;
    if (!g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) || port < 0) {
        fail_with(error, "--listen: '%s' is not ADDRESS:PORT, as in 127.0.0.1:9787", place);
        return -1;
    }
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *address = NULL;
    int failure = getaddrinfo(*host ? host : "127.0.0.1", service,
                              &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &address);
    if (failure) {
        fail_with(error, "--listen: cannot resolve '%s': %s", host, gai_strerror(failure));
        return -1;
    }
    g_auto(Descriptor) listener =
        socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool listening = listener >= 0 &&
                     setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                     bind(listener, address->ai_addr, address->ai_addrlen) == 0 &&
                     listen(listener, SOMAXCONN) == 0;
    if (!listening)
        fail_with(error, "cannot listen on %s: %s; choose another place with --listen", place,
                  g_strerror(errno));
    freeaddrinfo(address);
    return listening ? g_steal_fd(&listener) : -1;
}

static void announce(int listener)
{
    struct sockaddr_storage address = {0};
    socklen_t length = sizeof address;
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    getsockname(listener, (struct sockaddr *)&address, &length);
    getnameinfo((struct sockaddr *)&address, length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    bool bracketed = address.ss_family == AF_INET6;
    cli_say("serving http://%s%s%s:%s/metrics", bracketed ? "[" : "", host, bracketed ? "]" : "",
            port);
}

// The library's one thread answers every request, as the model is not thread-safe.
static int serve_until_signalled(struct fleet *fleet, GError **error)
{
    int listener = listen_at(serve_options.listen, error);
    if (listener < 0)
        return EXIT_TROUBLE;
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    signal(SIGPIPE, SIG_IGN);
    struct MHD_Daemon *server = MHD_start_daemon(
        MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, fleet,
        MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S, MHD_OPTION_END);
    if (!server)
        return cli_fail(error, "cannot start the HTTP server: %s", g_strerror(errno));
    announce(listener);
    sigwait(&endings, &(int){0});
    MHD_stop_daemon(server);
    return 0;
}

static int serve(char **targets, GError **error)
{
    struct fleet *fleet = fleet_new(targets, serve_options.linger_us, error);
    if (!fleet)
        return EXIT_TROUBLE;
    int status = serve_until_signalled(fleet, error);
    fleet_free(fleet);
    return status;
}

int main(int count G_GNUC_UNUSED, char **words)
{
    struct command command = *command_named("serve", NULL);
    command.run = serve;
    g_autoptr(GError) error = NULL;
    int status = command_execute(&command, words, &error);
    if (error)
        cli_say("%s", error->message);
    return status;
}
