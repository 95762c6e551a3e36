// Declares hooks. A hook is a static function, hook_NAME, that calls REAL(NAME).
//
// The C library's functions are hooked by exporting their names. That would fool a program that
// probes for any other library, so those are hooked in place as they are loaded: see libraries.c.
#pragma once

#include "preload/core/base.h"
#include "preload/loader/image.h"

struct library {
    const char *name;             // For warnings.
    const char *signature;        // A function that marks an object as this library.
    const char *second_signature; // If set, it must have this function too.
    const char *file_name;        // If set, the object's path must contain it too.
    struct image image;           // Where it is loaded now.
};

struct hook {
    const char *name;
    void *replacement;
    struct library *library; // NULL for the C library.
    _Atomic(void *) real;
};

INTERNAL struct hook *const __start_tenure_hooks[];
INTERNAL struct hook *const __stop_tenure_hooks[];
#define FOR_EACH_HOOK(hook)                                            \
    for (struct hook *const *row = __start_tenure_hooks, *hook = NULL; \
         row < __stop_tenure_hooks && (hook = *row); row++)

#define HOOK_ROW(owner, function)                                                             \
    static struct hook slot_##function = {#function, (void *)hook_##function, owner};         \
    static struct hook *const row_##function __attribute__((section("tenure_hooks"), used)) = \
        &slot_##function

// Each is followed by the function's body.
#define LIBRARY_HOOK(library, type, function, ...) \
    static type hook_##function(__VA_ARGS__);      \
    HOOK_ROW(&(library), function);                \
    static type hook_##function(__VA_ARGS__)

#define HOOK(type, function, ...)                                             \
    static type hook_##function(__VA_ARGS__);                                 \
    HOOK_ROW(NULL, function);                                                 \
    extern __typeof__(hook_##function) exported_##function __asm__(#function) \
        __attribute__((alias("hook_" #function), visibility("default")));     \
    static type hook_##function(__VA_ARGS__)

// Finds the definition that the program would have called.
void *hook_resolve(struct hook *hook);

ALWAYS_INLINE void *hook_real(struct hook *hook)
{
    void *real = load_relaxed(&hook->real);
    return likely(real) ? real : hook_resolve(hook);
}

#define REAL(function) ((__typeof__(&hook_##function))hook_real(&slot_##function))

// The hook's own frame: its caller's frame pointer, then its return address.
#define FRAME ((const uintptr_t *)__builtin_frame_address(0))

// For writing many hooks of one shape: removes the brackets from a list of parameters.
#define UNWRAP(...) __VA_ARGS__

// Whether the library called itself, through its PLT or as a tail call from a hooked function.
bool hook_called_internally(const struct library *library, const uintptr_t *frame);

// Another function of a hooked library, or NULL.
void *hook_find_function(const struct library *library, const char *name);
