// Which function calls, jumps to or takes the address of which. Code is decoded only on demand.
#pragma once

#include "planner/object.h"

struct reference {
    struct function *from;
    struct function *to;
    uint64_t target;
    enum arch_use use;
};

#define FOR_EACH_REFERENCE(each, array)                              \
    for (const struct reference *each = (const void *)(array)->data, \
                                *each##_end = each + (array)->len;   \
         each < each##_end; each++)

// All that lead to code, its own too, and the entries of its jump tables.
const GArray *references_from(const struct object *object, struct function *function);

// The calls and jumps that lead to the first `bytes` of any of `functions`, with any other such
// references that their makers have.
GArray *references_to(const struct object *object, const GPtrArray *functions, size_t bytes);

// False if no code refers to the function, and its address is nowhere in what the file loads.
bool references_may_exist(const struct object *object, struct function *function);
