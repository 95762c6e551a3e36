#include "model/runtime.h"

const struct runtime *runtime_named(const char *name)
{
    static const struct runtime none;
    for (const struct runtime *const *runtime = runtimes; name && *runtime; runtime++)
        if (g_strcmp0((*runtime)->name, name) == 0)
            return *runtime;
    return &none;
}

const struct runtime *stack_runtime(const struct stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++)
        if (stack->frames[i]->runtime)
            return stack->frames[i]->runtime;
    return NULL;
}
