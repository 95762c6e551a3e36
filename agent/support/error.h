// Errors are sentences for the user, so one domain serves them all.
#pragma once

#include <glib.h>
#include <stdbool.h>

#define TENURE_ERROR g_quark_from_static_string("tenure")

// Sets `error` and is false, to allow `return fail_with(error, "cannot read %s", path)`.
#define fail_with(error, ...) (g_set_error(error, TENURE_ERROR, 0, __VA_ARGS__), failed())

static inline bool failed(void)
{
    return false;
}
