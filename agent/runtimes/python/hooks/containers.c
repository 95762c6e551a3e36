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

static _Atomic bool is_watching;

// The real function defers deep recursion only if it is the type's own. So a type whose objects
// cannot be given the twin, such as a static subclass, gets that function back.
ALWAYS_INLINE void release(struct container *container, python_dealloc *hook, void *object)
{
    void *type = PY_FIELD(void *, object, PY_OBJECT_TYPE);
    if (likely(type == container->type))
        PY_FIELD(void *, object, PY_OBJECT_TYPE) = container->twin;
    else if (PY_DEALLOC(type) == hook)
        PY_DEALLOC(type) = container->real_dealloc;
    container->real_dealloc(object);
}

static python_dealloc release_dict;

// A watcher is shown a dying dict, and may keep it. So it keeps its type, which has the real
// function for that while.
static __attribute__((noinline)) void release_watched_dict(void *dict)
{
    const struct container *dicts = &containers[DICT];
    if (PY_DEALLOC(dicts->type) == release_dict)
        PY_DEALLOC(dicts->type) = dicts->real_dealloc;
    dicts->real_dealloc(dict);
    if (is_watching && PY_DEALLOC(dicts->type) == dicts->real_dealloc)
        PY_DEALLOC(dicts->type) = release_dict;
}

static JUMPING void release_dict(void *dict)
{
    uint16_t watchers = python.layout.dict_watchers;
    if (unlikely(watchers && PY_FIELD(uint8_t, dict, watchers)) &&
        PY_FIELD(void *, dict, PY_OBJECT_TYPE) == containers[DICT].type)
        release_watched_dict(dict);
    else
        release(&containers[DICT], release_dict, dict);
}

static JUMPING void release_list(void *list)
{
    release(&containers[LIST], release_list, list);
}

// The empty tuple outlives even a wrong count of references.
static JUMPING void release_tuple(void *tuple)
{
    if (unlikely(PY_FIELD(size_t, tuple, PY_OBJECT_SIZE) == 0))
        containers[TUPLE].real_dealloc(tuple);
    else
        release(&containers[TUPLE], release_tuple, tuple);
}

static python_dealloc *const hooks[CONTAINERS] = {release_dict, release_list, release_tuple};

void containers_watch(void)
{
    void *const types[CONTAINERS] = {python.dict_type, python.list_type, python.tuple_type};
    is_watching = true;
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
    is_watching = false;
    for (int i = 0; i < CONTAINERS; i++)
        if (PY_DEALLOC(containers[i].type) == hooks[i])
            PY_DEALLOC(containers[i].type) = containers[i].real_dealloc;
}
