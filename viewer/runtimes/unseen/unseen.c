// Runtimes with a tracing collector whose objects and scripts tenure does not see.
#include "model/pattern.h"
#include "model/runtime.h"

// As libraries, and as functions that are linked into a program.
static const char *const collector_modules[] = {
    "libnode.",          "libv8",   "libruby",    "libgc.", "libmozjs",
    "libjavascriptcore", "libmono", "libcoreclr", "libgo.", "libpypy",
    "libjulia",          "libphp",  NULL,
};
static const char *const collector_functions[] = {
    "v8::", "js::gc::", "GC_", "rb_", "ruby_", "x_cgo_", "runtime.", "caml_", NULL,
};

static const char *const mapping_functions[] = {"zend_", "_e", "runtime", "_cgo_", NULL};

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

// A stripped runtime gives no names, but all that its own file maps is pages for its heap. A C
// function that is linked into it still has a name, if anything does.
static bool is_mapped_by_runtime(const struct site *site, const struct stack *stack)
{
    const struct frame *frame = stack->depth ? stack->frames[stack->inmost] : NULL;
    return site->kind == KIND_MMAP && site->process->runtime->unseen &&
           (!site->commonest_label || g_str_equal(site->commonest_label, "anonymous")) &&
           (!frame || (g_strcmp0(frame->module, site->process->program) == 0 &&
                       (!frame->function || starts_with_any(frame->function, mapping_functions))));
}

static enum provenance provenance(const struct site *site, const struct stack *head)
{
    return is_collectors(site, head) || is_mapped_by_runtime(site, head) ? CODE_COLLECTOR
                                                                         : CODE_OWN;
}

const struct runtime unseen_runtime = {.provenance = provenance};

const struct runtime go_runtime = {"go", .unseen = "Go's heap"};
const struct runtime node_runtime = {"node", .unseen = "Node's heap"};
const struct runtime ruby_runtime = {"ruby", .unseen = "Ruby's heap"};
const struct runtime php_runtime = {"php", .unseen = "PHP's heap"};
const struct runtime perl_runtime = {"perl"}; // Perl takes its heap from malloc, so none is unseen.
