// Declares hooks. A hook is a static function, hook_NAME, that calls REAL(NAME).
//
// The C library's functions are hooked by exporting their names. That would fool a program that
// probes for any other library, so those are hooked in place as they are loaded: see libraries.c.
#pragma once

#include "preload/base/base.h"
#include "preload/loader/image.h"
#include "preload/thread/escape.h"

struct plan_library;

struct library {
    const char *name;             // For warnings.
    const char *signature;        // A function that marks an object as this library.
    const char *second_signature; // If set, it must have this function too.
    const char *file_name;        // If set, the object's path must contain it too.
    bool is_only_linked_in;       // Its hooks are for no shared library.
    struct image image;           // Where it is loaded now.
    // If it is part of the program: see linked.h.
    bool is_linked_in;
    const struct plan_library *part;
};

struct hook {
    const char *name;
    void *replacement;
    struct library *library; // NULL for the C library.
    _Atomic(void *) real;
    const char *version;        // NULL if it serves them all.
    _Atomic bool leads_to_libc; // Rather than to a library that replaces it.
};

INTERNAL struct hook *const __start_tenure_hooks[];
INTERNAL struct hook *const __stop_tenure_hooks[];
#define FOR_EACH_HOOK(hook)                                            \
    for (struct hook *const *row = __start_tenure_hooks, *hook = NULL; \
         row < __stop_tenure_hooks && (hook = *row); row++)

#define HOOK_ROW_OF(slot, ...)               \
    static struct hook slot = {__VA_ARGS__}; \
    static struct hook *const row_##slot __attribute__((section("tenure_hooks"), used)) = &slot
#define HOOK_ROW(owner, function) \
    HOOK_ROW_OF(slot_##function, #function, (void *)hook_##function, owner)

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

// For a function whose versions in libc behave differently: each has a hook, called `id`, and its
// version is in arch/. `at` is "@@" for the default version, and otherwise "@".
#define VERSIONED_HOOK(type, id, function, at, version, ...)                   \
    static type hook_##id(__VA_ARGS__);                                        \
    HOOK_ROW_OF(slot_##id, #function, (void *)hook_##id, NULL, NULL, version); \
    extern __typeof__(hook_##id) exported_##id                                 \
        __attribute__((alias("hook_" #id), visibility("default")));            \
    __asm__(".symver exported_" #id ", " #function at version ", remove");     \
    static type hook_##id(__VA_ARGS__)

// A hook whose body gets the arguments as `argument[0]` to `argument[5]`, and returns the function
// that is to take the call. That is entered by a jump: it sees its true caller, and may switch
// stacks.
#define DIVERT(function)                                                                      \
    INTERNAL void hook_##function(void);                                                      \
    HOOK_ROW(NULL, function);                                                                 \
    __asm__(ARCH_FUNCTION("hook_" #function,                                                  \
                          ARCH_DIVERT("enter_" #function)) ".globl " #function "; " #function \
                                                           " = hook_" #function);             \
    __attribute__((used)) static void *enter_##function(const long argument[6]                \
                                                        __attribute__((unused)))

// The same, for a hook that only looks at the arguments.
#define WATCH(function)                                   \
    static void watch_##function(const long argument[6]); \
    DIVERT(function)                                      \
    {                                                     \
        void *real = hook_real(&slot_##function);         \
        watch_##function(argument);                       \
        return real;                                      \
    }                                                     \
    static void watch_##function(const long argument[6] __attribute__((unused)))

// Points the agent's own calls straight at libc. The program, a sanitizer or another preloaded
// library may have replaced those functions with ones that allocate, or that are not ready yet.
void hook_bind_agent_to_libc(void);

// Finds the definition that the program would have called.
void *hook_resolve(struct hook *hook);

ALWAYS_INLINE void *hook_real(struct hook *hook)
{
    ESCAPE_WATCH_FRAME();
    void *real = load_relaxed(&hook->real);
    return likely(real) ? real : hook_resolve(hook);
}

#define REAL(function) ((__typeof__(&hook_##function))hook_real(&slot_##function))

// The hook's own frame: its caller's frame pointer, then its return address.
#define FRAME ARCH_FRAME

// For writing many hooks of one shape: removes the brackets from a list of parameters.
#define UNWRAP(...) __VA_ARGS__

// The hook that starts at the address, or NULL.
struct hook *hook_at(const void *address);

// What the program may call in place of the hook once it is detached, or NULL.
void *hook_bypass(struct hook *hook);

// If the object's symbol of that name leads to the hook, makes it lead past it.
void hook_restore_symbol(struct hook *hook, const struct image *image);

// Whether the library called itself, through its PLT or as a tail call from a hooked function.
bool hook_called_internally(const struct library *library, const uintptr_t *frame);

// Another function of a hooked library, or NULL.
void *hook_find_function(const struct library *library, const char *name);
