// Only objects of exactly these types go on a free list. So one that has no references left is
// given a twin of its type, and is freed as an instance of a subclass would be.
#include "runtimes/python/hooks/containers.h"

#include "runtimes/python/hooks/interpreter.h"

#include <string.h>

enum { DICT, LIST, TUPLE, CONTAINERS };

static struct container {
    void *type;
    python_dealloc *real_dealloc;
    void *twin[PY_TYPE_MAX_BYTES / sizeof(void *)];
} containers[CONTAINERS];

// The real function defers deep recursion only if it is the type's own. So a type whose objects
// cannot be given the twin, such as a static subclass, gets that function back.
ALWAYS_INLINE void release(struct container *container, python_dealloc *hook, void *object,
                           bool may_be_seen)
{
    void *type = PY_FIELD(void *, object, PY_OBJECT_TYPE);
    if (likely(type == container->type && !may_be_seen))
        PY_FIELD(void *, object, PY_OBJECT_TYPE) = container->twin;
    else if (PY_DEALLOC(type) == hook)
        PY_DEALLOC(type) = container->real_dealloc;
    container->real_dealloc(object);
}

// A watcher is shown a dying dict, and may keep it.
static JUMPING void release_dict(void *dict)
{
    uint16_t watchers = python.layout.dict_watchers;
    release(&containers[DICT], release_dict, dict, watchers && PY_FIELD(uint8_t, dict, watchers));
}

static JUMPING void release_list(void *list)
{
    release(&containers[LIST], release_list, list, false);
}

// The empty tuple outlives even a wrong count of references.
static JUMPING void release_tuple(void *tuple)
{
    if (unlikely(PY_FIELD(size_t, tuple, PY_OBJECT_SIZE) == 0))
        containers[TUPLE].real_dealloc(tuple);
    else
        release(&containers[TUPLE], release_tuple, tuple, false);
}

static python_dealloc *const hooks[CONTAINERS] = {release_dict, release_list, release_tuple};

void containers_watch(void)
{
    void *const types[CONTAINERS] = {python.dict_type, python.list_type, python.tuple_type};
    for (int i = 0; i < CONTAINERS; i++) {
        if (PY_DEALLOC(types[i]) == hooks[i])
            continue;
        containers[i].type = types[i];
        containers[i].real_dealloc = PY_DEALLOC(types[i]);
        memcpy(containers[i].twin, types[i], python.layout.type_bytes);
        atomic_thread_fence(memory_order_release);
        PY_DEALLOC(types[i]) = hooks[i];
    }
}

void containers_unwatch(void)
{
    for (int i = 0; i < CONTAINERS; i++)
        if (PY_DEALLOC(containers[i].type) == hooks[i])
            PY_DEALLOC(containers[i].type) = containers[i].real_dealloc;
}
