// The CPython that is in this process.
#pragma once

#include "preload/base/base.h"
#include "runtimes/python/layout.h"

#define PY_FIELD(type, object, offset) (*(__typeof__(type) *)((char *)(object) + (offset)))

typedef void python_dealloc(void *object);
#define PY_DEALLOC(type) PY_FIELD(python_dealloc *, type, PY_TYPE_DEALLOC)

// For hooks that run for every object, and need no frame of their own.
#ifdef __clang__
#define JUMPING
#else
#define JUMPING __attribute__((optimize("optimize-sibling-calls", "omit-frame-pointer")))
#endif

struct python_allocator {
    void *context;
    void *(*malloc)(void *context, size_t bytes);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *block, size_t bytes);
    void (*free)(void *context, void *block);
};

struct python_arena_allocator {
    void *context;
    void *(*alloc)(void *context, size_t bytes);
    void (*free)(void *context, void *arena, size_t bytes);
};

struct interpreter {
    struct python_layout layout;
    struct python_landmarks landmarks;
    // Stored last. A library may be unloaded, so call it only from a stack that passes through it.
    _Atomic uint32_t module;
    bool is_program;
    bool is_alone;     // Its module has no code but the interpreter's.
    bool ends_process; // The program is Python's own launcher.

    void *code_type;
    void *type_type;
    void *dict_type;
    void *list_type;
    void *tuple_type;
    void *float_type;
    void *int_type;
    void *(*new_float)(double value);
    void *(*new_int)(long value);
    void (*drop)(void *object);
    void *(*thread_state)(void);
    void *(*attached_state)(void);
    void *(*interpreter_of)(void *state);
    void *(*main_interpreter)(void);
    int (*is_finalising)(void);
    const char *(*allocator_name)(void);
    void (*get_allocator)(int domain, struct python_allocator *allocator);
    void (*set_allocator)(int domain, struct python_allocator *allocator);
    void (*get_arena_allocator)(struct python_arena_allocator *allocator);
    void (*set_arena_allocator)(struct python_arena_allocator *allocator);
};

INTERNAL struct interpreter python;

// For hooks that finalisation is sure to pass. Tells the recorder if the process has begun to end.
void interpreter_notice_end(void);
