// The C allocator, where the program itself has it. The hooks in malloc.c lead to the next
// library's.
#include "preload/heap/shapes.h"

static struct library allocator = {"an allocator", "malloc", .is_only_linked_in = true};

#define LINKED(...) LIBRARY_HOOK(allocator, __VA_ARGS__)

C_ALLOCATOR(LINKED)
