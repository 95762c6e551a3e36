// Keeps dead dicts, lists and tuples off the interpreter's free lists, from which any other line
// could take them without a call of the allocator. The caller holds a GIL.
#pragma once

void containers_watch(void);
void containers_unwatch(void);
