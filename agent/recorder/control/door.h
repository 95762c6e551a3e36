// A listening socket, and the connections that have yet to send their one message.
#pragma once

#include "ledger/control.h"
#include "support/error.h"

struct request {
    int connection; // A handler that keeps it, or one of the descriptors, leaves -1 behind.
    struct ucred peer;
    int descriptors[HELLO_DESCRIPTOR_COUNT];
    size_t length;
    union {
        struct control_request header;
        struct control_hello hello;
        char bytes[CONTROL_MESSAGE_BYTES + 1]; // Terminated.
    };
};

typedef void request_handler(void *context, struct request *request);

// `loop` serves it, or the main context if that is NULL.
struct door *door_open(const char *name, enum control_door which, GMainContext *loop,
                       request_handler *handle, void *context, GError **error);

// Only for one that has not been served yet.
void door_close(struct door *door);

// Handles every request that has arrived, in the order of their connections. Any thread may call
// it, and the handler runs in one at a time.
void door_serve(struct door *door);

void request_reply(int connection, const char *format, ...) G_GNUC_PRINTF(2, 3);
void request_close_descriptors(struct request *request);
bool request_shows_token(const struct request *request, const struct control_address *address);

// Whether it is the recorder's user, or root.
bool peer_is_trusted(const struct ucred *peer);
