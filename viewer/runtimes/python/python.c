// What the viewer knows of CPython.
#include "model/pattern.h"
#include "model/runtime.h"

#include <string.h>

extern const struct runtime python_runtime;

static bool matches(const char *pattern, const char *text)
{
    return g_pattern_match_simple(pattern, text);
}

static bool is_script(const struct frame *frame)
{
    return frame->address == UNKNOWN && frame->file && g_strcmp0(frame->module, frame->file) == 0;
}

// Code with no file is the user's if it was typed. dataclasses and namedtuple also call what they
// generate "<string>".
static enum frame_role classify_fileless(const char *file, const char *function)
{
    static const char *const typed[] = {"<string>",      "<stdin",         "<console>",
                                        "<python-input", "<ipython-input", NULL};
    bool generated = matches("__*__", function) || g_str_equal(function, "<lambda>");
    if (starts_with_any(file, typed))
        return generated ? FRAME_SYSTEM : FRAME_PROGRAM;
    return g_str_has_prefix(file, "<frozen ") ? FRAME_SYSTEM : FRAME_LIBRARY;
}

// The script that an installer writes to start a package, such as bin/gunicorn.
static bool is_launcher(const char *file, const char *function)
{
    g_autofree char *folder = g_path_get_dirname(file);
    return g_str_equal(function, "<module>") && !g_str_has_suffix(file, ".py") &&
           g_str_has_suffix(folder, "/bin");
}

static bool is_in_standard_library(const char *path)
{
    return (matches("*/lib/python3*/*", path) || matches("*/lib64/python3*/*", path) ||
            matches("*/python3*.zip/*", path)) &&
           !strstr(path, "-packages/");
}

static enum frame_role classify_script(const struct frame *frame)
{
    const char *function = frame->function ?: "";
    if (*frame->file == '<')
        return classify_fileless(frame->file, function);
    if (is_in_standard_library(frame->file))
        return FRAME_SYSTEM;
    return module_is_installed(frame->file) || is_launcher(frame->file, function) ? FRAME_LIBRARY
                                                                                  : FRAME_PROGRAM;
}

static bool claims(const struct frame *frame, enum frame_role *role)
{
    if (is_script(frame)) {
        *role = classify_script(frame);
        return true;
    }
    if (frame->address == UNKNOWN || !frame->module)
        return false;
    const char *name = path_tail(frame->module);
    *role = FRAME_RUNTIME;
    return (g_str_has_prefix(name, "libpython3") && strstr(name, ".so")) ||
           (strstr(frame->module, "/lib-dynload/") && g_str_has_suffix(name, ".so")) ||
           (g_str_has_prefix(name, "python") && !name[strspn(name, "python.0123456789d")]);
}

// Python code cannot lose a block: the interpreter or a library did. Only native code of the
// program's own answers for a few that were lost once.
static enum provenance provenance(const struct site *site, const struct stack *head)
{
    if (site->process->runtime != &python_runtime || site_lost(site) <= 0)
        return CODE_OWN;
    for (size_t i = 0; i < head->depth && !is_script(head->frames[i]); i++)
        if (head->frames[i]->role == FRAME_PROGRAM)
            return CODE_OWN;
    return CODE_DISTRIBUTION;
}

static const char *releaser(const struct site *site)
{
    switch (site->kind) {
    case KIND_HEAP:
    case KIND_OBJECT:
        return site_lost(site) > 0 ? NULL : "del or clear() on what refers to it";
    case KIND_MMAP:
        return "close(), or del on what refers to it";
    case KIND_STATEMENT:
    case KIND_RESULT:
        return "close() on its cursor";
    case KIND_CONNECTION: // In sqlite3 and psycopg2, `with` only ends the transaction.
        return "close(), or a `with contextlib.closing(...)` block";
    case KIND_THREAD:
        return "join(), or shutdown() on its executor";
    default:
        return "close(), or a `with` block";
    }
}

// An object goes with its last reference, and cycles are collected before they grow by a quarter.
static uint32_t collected_at(const struct process *process)
{
    return process->tick;
}

const struct runtime python_runtime = {
    .name = "python",
    .owner = "Python's",
    .claims = claims,
    .provenance = provenance,
    .releaser = releaser,
    .pools_objects = true,
    .collected_at = collected_at,
};
