// Samples the small objects that pymalloc serves from its arenas, which never reach malloc.
#pragma once

// For an interpreter that has just been found. It may or may not have started.
void objects_watch(void);
