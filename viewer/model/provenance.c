// Whose code a site is: that decides what its growth or its lost blocks mean.
#include "model/private.h"

#include <string.h>

// Each list ends with NULL.
static const char *const distribution_folders[] = {
    "/bin/", "/sbin/", "/lib", "/usr/bin/", "/usr/sbin/", "/usr/lib", "/usr/share/", NULL,
};
// Runtimes with a tracing collector, as libraries and as functions that are linked into a program.
static const char *const collector_modules[] = {
    "libnode.", "libv8",      "libruby", "libgc.",  "libmozjs", "libjavascriptcore",
    "libmono",  "libcoreclr", "libgo.",  "libpypy", "libjulia", NULL,
};
static const char *const collector_functions[] = {
    "v8::", "js::gc::", "GC_", "rb_", "ruby_", "x_cgo_", "runtime.", "caml_", NULL,
};

static bool starts_with_any(const char *text, const char *const *prefixes)
{
    while (text && *prefixes && !g_str_has_prefix(text, *prefixes))
        prefixes++;
    return text && *prefixes;
}

// The class path's jars stay open for good, whichever line first needed them. Those of a loader
// that the program made are its own to close.
static bool is_on_class_path(const struct stack *stack)
{
    bool searching = false;
    for (size_t i = 0; i < stack->depth && stack->frames[i]->role != FRAME_PROGRAM; i++) {
        const char *function = stack->frames[i]->function ?: "";
        searching |= g_str_has_prefix(function, "jdk.internal.loader.URLClassPath");
        if (g_str_has_prefix(function, "java.net.URLClassLoader"))
            return false;
        if (g_str_has_prefix(function, "jdk.internal.loader.BuiltinClassLoader"))
            return searching;
    }
    return false;
}

// Direct buffers are allocated inside the JVM too, but are the application's to release. Its
// mappings are mostly the Java heap, which is judged by its objects.
static bool is_jvm_internal(const struct site *site, const struct stack *stack)
{
    if (site->kind == KIND_FILE)
        return is_on_class_path(stack);
    if (site->kind != KIND_MMAP && site->kind != KIND_THREAD && site->kind != KIND_HEAP)
        return false;
    bool internal = false;
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        if (frame->function && strstr(frame->function, "Unsafe") &&
            strstr(frame->function, "llocateMemory"))
            return false;
        if (site->kind == KIND_THREAD && !frame->module) // Java code started it.
            return false;
        if (!internal && (frame->role == FRAME_PROGRAM || frame->role == FRAME_LIBRARY))
            return false;
        internal |= frame->role == FRAME_JVM;
    }
    return internal;
}

// An extension that the runtime calls is another module, and answers for itself.
static bool is_collectors(const struct site *site, const struct stack *stack)
{
    const char *module = stack->depth ? stack->frames[stack->inmost]->module : NULL;
    if (!module || (site->kind != KIND_HEAP && site->kind != KIND_MMAP))
        return false;
    for (size_t i = stack->inmost; i < stack->depth && stack->frames[i]->module == module; i++)
        if (starts_with_any(stack->frames[i]->function, collector_functions))
            return true;
    return starts_with_any(path_tail(module), collector_modules);
}

static bool is_distributions(const struct site *site)
{
    g_autofree struct stack *stack = stack_read(site->process, site->stack, WHOLE_STACK);
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        if (frame->module && *frame->module == '/' &&
            !starts_with_any(frame->module, distribution_folders))
            return false;
    }
    return starts_with_any(site->process->program, distribution_folders);
}

enum provenance site_provenance(const struct site *site, const struct stack *head)
{
    if (is_jvm_internal(site, head))
        return CODE_RUNTIME;
    if (is_collectors(site, head))
        return CODE_COLLECTOR;
    // For other sites it makes no difference, and is not worth reading the whole stack for.
    return (site_lost(site) > 0 || site->kind == KIND_MMAP) && is_distributions(site)
               ? CODE_DISTRIBUTION
               : CODE_OWN;
}
