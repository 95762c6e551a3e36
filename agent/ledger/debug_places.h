// Where debug files are kept. The agent only looks whether one is there.
#pragma once

#define DEBUG_ROOT "/usr/lib/debug"

// What comes before and after a module's folder, in the path of the file that .gnu_debuglink names.
#define DEBUG_LINK_PLACES            \
    {                                \
        {"", "/"}, {"", "/.debug/"}, \
        {                            \
            DEBUG_ROOT, "/"          \
        }                            \
    }
