// The recorder's side of the control socket: see ledger/control.h.
#pragma once

#include "recorder/control/door.h"
#include "recorder/recorder.h"

// Listens on `wanted`, or on an address that it makes up if that is NULL.
bool requests_listen(struct recorder *recorder, const struct control_address *wanted,
                     GError **error);

// Handles every request that has arrived.
void requests_serve(struct recorder *recorder);
