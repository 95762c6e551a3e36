// Arithmetic would be much slower without these free lists, and it fills them without any call.
// So a list is only *diverted*, for a short while after a sample is taken or dies: it is made to
// look both empty and full, all numbers pass through the allocator, and a stack of flags stands in
// for it.
#include "runtimes/python/hooks/numbers.h"

#include "preload/base/bounds.h"
#include "runtimes/python/hooks/interpreter.h"
#include "runtimes/python/hooks/samples.h"

enum { FLOATS, INTS, KINDS };

enum {
    CAPACITY = 100,      // The interpreter's.
    CALM_CALLS = 32,     // A sample that outlives so many numbers is no intermediate result.
    MAX_CALLS = 1 << 16, // A sample that is passed on for so long is of no growth.
    MAX_INTERPRETER_BYTES = 1 << 20,
};

static struct free_list {
    void *type;
    python_dealloc *real_dealloc;
    size_t bytes;
    ptrdiff_t head; // In PyInterpreterState. Zero until it is looked for, negative if not found.
    unsigned calls;
    unsigned calm_calls;
    unsigned depth;
    unsigned samples;
    bool is_emptying;
    bool is_sampled[CAPACITY];
} lists[KINDS];

_Atomic unsigned numbers_diverted;

static unsigned bit_of(const struct free_list *list)
{
    return 1U << (list - lists);
}

static bool is_diverted(const struct free_list *list)
{
    return load_relaxed(&numbers_diverted) & bit_of(list);
}

// NULL unless it is the main one, whose GIL guards all that is in this file.
static char *current_interpreter(void)
{
    void *state = python.is_finalising() ? NULL : python.attached_state();
    char *interpreter = state ? python.interpreter_of(state) : NULL;
    return interpreter == python.main_interpreter() ? interpreter : NULL;
}

static void **head_of(const struct free_list *list)
{
    char *interpreter = list->head > 0 ? current_interpreter() : NULL;
    return interpreter ? (void **)(interpreter + list->head) : NULL;
}

static int *length_of(void **head)
{
    return &PY_FIELD(int, head, python.layout.free_list_length);
}

// Takes from the free list, if it can. The int is none of those that are shared.
static void *make(const struct free_list *list)
{
    return list == &lists[FLOATS] ? python.new_float(0) : python.new_int(1 << 20);
}

// The list's place differs between patch releases, so it is found by what it does: the word that
// points to the last number to die, then to the one before, beside a length that falls by one.
static void locate(struct free_list *list, char *interpreter)
{
    list->head = -1;
    void *first = make(list);
    void *second = make(list);
    python.drop(first);
    python.drop(second);
    for (ptrdiff_t at = sizeof(void *); first && second && at < MAX_INTERPRETER_BYTES;
         at += sizeof(void *)) {
        void **head = (void **)(interpreter + at);
        if ((uintptr_t)(head + 1) % ARCH_MIN_PAGE_BYTES == 0 &&
            !bounds_probe((uintptr_t)(head + 1)))
            return;
        if (*head != second)
            continue;
        int length = *length_of(head);
        void *taken = make(list);
        bool is_found = *head == first && *length_of(head) == length - 1;
        python.drop(taken);
        if (is_found) {
            list->head = at;
            return;
        }
    }
}

// What was on the list dies again, this time through the allocator.
static void divert(struct free_list *list)
{
    void **head = head_of(list);
    list->calm_calls = 0;
    if (!head || list->is_emptying || (is_diverted(list) && *length_of(head) == CAPACITY && !*head))
        return;
    void *dead[CAPACITY];
    int count = 0;
    while (*head && count < CAPACITY)
        dead[count++] = make(list);
    if (!*head && *length_of(head) == 0) {
        list->calls = list->depth = list->samples = 0;
        *length_of(head) = CAPACITY;
        numbers_diverted |= bit_of(list);
    }
    // A tracer of references saw these being made, so it must see them die.
    list->is_emptying = true;
    while (count > 0)
        python.drop(dead[--count]);
    list->is_emptying = false;
}

// A full collection may have restored it already.
static void restore(const struct free_list *list, void **head)
{
    if (!*head && *length_of(head) == CAPACITY)
        *length_of(head) = 0;
    numbers_diverted &= ~bit_of(list);
}

static __attribute__((noinline)) void release_suspect(struct free_list *list, void *number)
{
    if (current_interpreter() && samples_has(number))
        divert(list);
    list->real_dealloc(number);
}

ALWAYS_INLINE void release(struct free_list *list, void *number)
{
    if (unlikely(samples_may_have(number)))
        release_suspect(list, number);
    else
        list->real_dealloc(number);
}

static JUMPING void release_float(void *number)
{
    release(&lists[FLOATS], number);
}

static JUMPING void release_int(void *number)
{
    release(&lists[INTS], number);
}

static python_dealloc *const hooks[KINDS] = {release_float, release_int};

void numbers_watch(void)
{
    void *const types[KINDS] = {python.float_type, python.int_type};
    const size_t sizes[KINDS] = {PY_FLOAT_BYTES, python.layout.recycled_int_bytes};
    numbers_diverted = 0;
    for (int i = 0; i < KINDS; i++) {
        if (!sizes[i])
            lists[i].type = NULL; // Another version may have been loaded before.
        if (!sizes[i] || PY_DEALLOC(types[i]) == hooks[i])
            continue;
        lists[i] = (struct free_list){types[i], PY_DEALLOC(types[i]), sizes[i]};
        atomic_thread_fence(memory_order_release);
        PY_DEALLOC(types[i]) = hooks[i];
    }
}

void numbers_unwatch(void)
{
    for (int i = 0; i < KINDS; i++) {
        void **head = head_of(&lists[i]);
        if (head && is_diverted(&lists[i]))
            restore(&lists[i], head);
        lists[i].head = -1;
        if (lists[i].type && PY_DEALLOC(lists[i].type) == hooks[i])
            PY_DEALLOC(lists[i].type) = lists[i].real_dealloc;
    }
}

static struct free_list *list_for(size_t bytes)
{
    for (int i = 0; i < KINDS; i++)
        if (lists[i].type && lists[i].bytes - bytes < sizeof(void *))
            return &lists[i];
    return NULL;
}

void numbers_expect_sample(size_t bytes)
{
    struct free_list *list = list_for(bytes);
    char *interpreter = list ? current_interpreter() : NULL;
    if (interpreter && !list->head)
        locate(list, interpreter);
    if (interpreter)
        divert(list);
}

enum reuse numbers_reuse(size_t bytes)
{
    struct free_list *list = list_for(bytes);
    void **head = list && is_diverted(list) ? head_of(list) : NULL;
    if (!head)
        return REUSE_NONE;
    enum reuse reuse = REUSE_NONE;
    if (list->depth > 0)
        reuse = list->is_sampled[--list->depth] ? REUSE_SAMPLED : REUSE_UNSAMPLED;
    if (reuse == REUSE_SAMPLED) {
        list->samples--;
        list->calm_calls = 0;
    }
    bool is_calm = ++list->calm_calls > CALM_CALLS && list->samples == 0;
    if (!is_calm && ++list->calls < MAX_CALLS)
        return reuse;
    restore(list, head);
    return REUSE_UNSAMPLED;
}

// An int of more than one digit is never kept. The block may be no int, and end with its page.
static bool would_be_kept(const struct free_list *list, const void *block)
{
    bool has_size = ((uintptr_t)block + PY_OBJECT_SIZE) % ARCH_MIN_PAGE_BYTES != 0;
    return PY_FIELD(void *, block, PY_OBJECT_TYPE) == list->type && list->depth < CAPACITY &&
           (list == &lists[FLOATS] || !has_size ||
            PY_FIELD(size_t, block, PY_OBJECT_SIZE) < PY_INT_TWO_DIGITS);
}

// The smallest block has room for a type. One that only looks like a number just moves a sample.
void numbers_note_free(const void *block, bool was_sampled)
{
    for (struct free_list *list = lists; list < lists + KINDS; list++)
        if (is_diverted(list) && would_be_kept(list, block) && head_of(list)) {
            list->is_sampled[list->depth++] = was_sampled;
            list->samples += was_sampled;
        }
}
