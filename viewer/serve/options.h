#pragma once

#include <glib.h>
#include <stdint.h>

struct serve_options {
    char *listen;
    int64_t linger_us; // How long a process that has ended is still listed.
};

extern struct serve_options serve_options;
extern const GOptionEntry serve_option_table[];
