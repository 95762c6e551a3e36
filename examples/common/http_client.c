// flags: $(pkg-config --cflags --libs apr-util-1 apr-1)
#include "http_client.h"

#include <apr_general.h>
#include <apr_reslist.h>
#include <err.h>
#include <netinet/in.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct http_client {
    apr_pool_t *memory;
    apr_reslist_t *connections;
    struct sockaddr_in address;
    struct timeval reply_timeout;
};

struct http_connection {
    int socket;
};

static apr_status_t connection_close(void *resource, void *client, apr_pool_t *memory)
{
    (void)client, (void)memory;
    struct http_connection *connection = resource;
    close(connection->socket);
    free(connection);
    return APR_SUCCESS;
}

static apr_status_t connection_open(void **resource, void *argument, apr_pool_t *memory)
{
    struct http_client *client = argument;
    struct http_connection *connection = malloc(sizeof *connection);
    if (connection == NULL)
        return APR_ENOMEM;
    connection->socket = socket(AF_INET, SOCK_STREAM, 0);
    if (setsockopt(connection->socket, SOL_SOCKET, SO_RCVTIMEO, &client->reply_timeout,
                   sizeof client->reply_timeout) != 0 ||
        connect(connection->socket, (struct sockaddr *)&client->address, sizeof client->address)) {
        connection_close(connection, client, memory);
        return APR_ECONNREFUSED;
    }
    *resource = connection;
    return APR_SUCCESS;
}

struct http_client *http_client_new(int port, int warm, int lease_timeout_ms, int reply_timeout_ms)
{
    struct http_client *client = malloc(sizeof *client);
    if (client == NULL)
        err(1, "allocating a client");
    *client = (struct http_client){
        .address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}},
        .reply_timeout = {reply_timeout_ms / 1000, reply_timeout_ms % 1000 * 1000},
    };
    if (apr_initialize() != APR_SUCCESS || apr_pool_create(&client->memory, NULL) != APR_SUCCESS ||
        apr_reslist_create(&client->connections, warm, HTTP_MAX_CONNECTIONS, HTTP_MAX_CONNECTIONS,
                           0, connection_open, connection_close, client,
                           client->memory) != APR_SUCCESS)
        errx(1, "cannot make a connection pool");
    apr_reslist_timeout_set(client->connections, apr_time_from_msec(lease_timeout_ms));
    return client;
}

void http_client_free(struct http_client *client)
{
    apr_pool_destroy(client->memory);
    apr_terminate();
    free(client);
}

// Reads no further than the head, which leaves the body in the socket.
static bool read_head(int socket, struct http_response *response)
{
    char head[1024] = "";
    for (size_t length = 0; strstr(head, "\r\n\r\n") == NULL; length++)
        if (length == sizeof head - 1 || read(socket, head + length, 1) != 1)
            return false;

    const char *location = strstr(head, "\nLocation:");
    const char *length = strstr(head, "\nContent-Length:");
    if (location != NULL)
        sscanf(location, " Location: %255s", response->location);
    return sscanf(head, "HTTP/1.1 %d", &response->status) == 1 && length != NULL &&
           sscanf(length, " Content-Length: %ld", &response->body_bytes) == 1;
}

const char *http_get(struct http_client *client, const char *path, struct http_response *response)
{
    void *lease;
    apr_status_t status = apr_reslist_acquire(client->connections, &lease);
    if (status != APR_SUCCESS)
        return status == APR_TIMEUP ? "timeout waiting for a connection from the pool"
                                    : "cannot connect";
    *response = (struct http_response){.client = client, .connection = lease};

    char request[512];
    int length =
        snprintf(request, sizeof request, "GET %.400s HTTP/1.1\r\nHost: search\r\n\r\n", path);
    int socket = response->connection->socket;
    if (send(socket, request, length, MSG_NOSIGNAL) != length || !read_head(socket, response)) {
        apr_reslist_invalidate(client->connections, lease);
        return "no answer";
    }
    return NULL;
}

void http_finish(struct http_response *response)
{
    char body[4096];
    for (long left = response->body_bytes; left > 0;) {
        ssize_t bytes = read(response->connection->socket, body, sizeof body);
        if (bytes <= 0) {
            apr_reslist_invalidate(response->client->connections, response->connection);
            return;
        }
        left -= bytes;
    }
    apr_reslist_release(response->client->connections, response->connection);
}
