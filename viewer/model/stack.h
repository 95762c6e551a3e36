// Call stacks, with inlined frames expanded and each frame given a role.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum frame_role {
    FRAME_PROGRAM, // The program's own code, which is what to show and to blame.
    FRAME_LIBRARY,
    FRAME_SYSTEM,  // libc, the loader, the C++ library, the JDK.
    FRAME_RUNTIME, // A runtime's own native code.
    FRAME_WRAPPER, // Only passes an allocation on, as xmalloc and std::allocator do.
};

struct frame {
    const char *function;
    const char *mangled; // The linker's name for a C++ or Rust function, or NULL.
    const char *file;
    int line; // Zero if unknown.
    const char *module;
    const char *module_name; // Its file's name, or the name that the program was run by.
    const char *build_id;
    int64_t address; // UNKNOWN for a frame of a runtime's script or bytecode.
    bool inlined;
    enum frame_role role;
    const struct runtime *runtime; // The one that claims it, or NULL.
};

// The frames last as long as the model, and equal frames are one and the same.
struct stack {
    bool truncated;
    bool by_new; // Its first frame called C++'s `new`, whose own frames are not recorded.
    size_t depth;
    size_t first;  // The innermost frame that is not a wrapper.
    size_t inmost; // The innermost frame of the program or of a library; otherwise `first`.
    size_t blamed; // The frame that names the site: see blame.c.
    const struct frame *frames[]; // Innermost first.
};

const char *frame_role_name(const struct frame *frame);

// Each returns text for g_free.
char *frame_name(const struct frame *frame);      // "Cache<int>::put(int)", else "searchd+0x4f2a1".
char *frame_bare_name(const struct frame *frame); // "Cache<int>::put".
char *frame_short_name(const struct frame *frame); // "Cache<…>::put".
char *frame_place(const struct frame *frame);      // "pool.c:88", else "libxapian.so.30", else "".
char *frame_location(const struct frame *frame);   // "pool_connect (pool.c:88)".

// The same, made safe for a terminal. Outer scopes give way first, and the place never does.
char *frame_name_within(const struct frame *frame, int columns);
char *frame_location_within(const struct frame *frame, int columns);

const char *path_tail(const char *path);
bool module_is_installed(const char *path);

enum fold {
    FOLD_SHOWN,
    FOLD_HIDDEN, // Wrappers, the start-up code under main, and the insides of foreign code.
    FOLD_CUT,    // Callers for which there is no room.
};

// For g_free: what a shortened stack does with each frame. It always shows the blamed frame and
// the program's innermost one.
enum fold *stack_fold(const struct stack *stack);

// For g_free: the stack of the first of some sites that make one finding in one process. The blame
// moves to the function that builds what they hold, or to the only caller that leaks it.
struct stack *stack_blame_among(const GPtrArray *sites);

// The frame that names a stack; NULL if it has none.
static inline const struct frame *stack_blamed(const struct stack *stack)
{
    return stack->depth ? stack->frames[stack->blamed] : NULL;
}
