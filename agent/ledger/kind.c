#include "ledger/kind.h"

#include <strings.h>

const struct kind_traits kind_traits[KIND_COUNT] = {
    [KIND_NONE] = {"none", "use", "uses"},
    [KIND_HEAP] = {"heap", "block", "blocks", .sized = true},
    [KIND_MMAP] = {"mmap", "mapping", "mappings", .labelled = true, .sized = true},
    [KIND_SOCKET] = {"socket", "socket", "sockets", .labelled = true, .inherited = true},
    [KIND_FILE] = {"file", "file", "files", .labelled = true, .inherited = true},
    [KIND_STATEMENT] = {"statement", "statement", "statements", .labelled = true,
                        .inherited = true},
    [KIND_CONNECTION] = {"connection", "connection", "connections", .labelled = true,
                         .inherited = true},
    [KIND_RESULT] = {"result", "result", "results", .labelled = true, .inherited = true},
    [KIND_LEASE] = {"lease", "lease", "leases", .labelled = true, .inherited = true},
    [KIND_THREAD] = {"thread", "thread", "threads", .labelled = true},
    [KIND_OBJECT] = {"object", "object", "objects", .sized = true},
};

enum kind kind_named(const char *name)
{
    for (enum kind kind = KIND_HEAP; kind < KIND_COUNT; kind++)
        if (strcasecmp(name, kind_traits[kind].name) == 0)
            return kind;
    return KIND_NONE;
}
