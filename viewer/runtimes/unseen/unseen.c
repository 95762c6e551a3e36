// Runtimes with a tracing collector whose objects and scripts tenure does not see.
#include "model/pattern.h"
#include "model/runtime.h"

// As libraries, and as functions that are linked into a program.
static const char *const collector_modules[] = {
    "libnode.", "libv8",      "libruby", "libgc.",  "libmozjs", "libjavascriptcore",
    "libmono",  "libcoreclr", "libgo.",  "libpypy", "libjulia", NULL,
};
static const char *const collector_functions[] = {
    "v8::", "js::gc::", "GC_", "rb_", "ruby_", "x_cgo_", "runtime.", "caml_", NULL,
};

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

static enum provenance provenance(const struct site *site, const struct stack *head)
{
    return is_collectors(site, head) ? CODE_COLLECTOR : CODE_OWN;
}

const struct runtime unseen_runtime = {.provenance = provenance};
