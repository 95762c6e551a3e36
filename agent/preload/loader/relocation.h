// The loader relocates a preloaded library after the program's own, whose ifunc resolvers may call
// hooks meanwhile. The agent then has no pointers, imports or thread-local variables yet.
#pragma once

// Makes hooks work in that case, though they count nothing. Every hook gets here before it uses any
// of those, on the slow path of either REAL or thread_enter.
void relocation_ensure(void);
