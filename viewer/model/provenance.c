// Whose code a site is: that decides what its growth or its lost blocks mean.
#include "model/private.h"

#include "model/pattern.h"

static const char *const distribution_folders[] = {
    "/bin/", "/sbin/", "/lib", "/usr/bin/", "/usr/sbin/", "/usr/lib", "/usr/share/", NULL,
};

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
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++) {
        enum provenance said =
            (*runtime)->provenance ? (*runtime)->provenance(site, head) : CODE_OWN;
        if (said != CODE_OWN)
            return said;
    }
    // For other sites it makes no difference, and is not worth reading the whole stack for.
    return (site_lost(site) > 0 || kind_traits[site->kind].paged) && is_distributions(site)
               ? CODE_DISTRIBUTION
               : CODE_OWN;
}
