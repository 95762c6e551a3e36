// A small HTTP/1.1 client that keeps up to 20 connections to one loopback port in a pool.
#pragma once

enum { HTTP_MAX_CONNECTIONS = 20 };

struct http_client;
struct http_connection;

// The connection stays leased from the pool until http_finish.
struct http_response {
    struct http_client *client;
    struct http_connection *connection;
    int status;
    long body_bytes;
    char location[256];
};

// Opens `warm` connections at once. A timeout of zero waits for ever. Exits on failure.
struct http_client *http_client_new(int port, int warm, int lease_timeout_ms, int reply_timeout_ms);
void http_client_free(struct http_client *client);

// Sends a request and reads the response's head. Returns NULL, or what went wrong. Any thread may
// call it.
const char *http_get(struct http_client *client, const char *path, struct http_response *response);

// Reads the body, and gives the connection back.
void http_finish(struct http_response *response);
