// The recorder's side of the control socket: see ledger/control.h.
#pragma once

#include "recorder/recorder.h"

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

// Listens on `wanted`, or on an address that it makes up if that is NULL.
bool requests_listen(struct recorder *recorder, const struct control_address *wanted,
                     GError **error);

// Handles every request that has arrived.
void requests_serve(struct recorder *recorder);

void request_reply(int connection, const char *format, ...) G_GNUC_PRINTF(2, 3);
