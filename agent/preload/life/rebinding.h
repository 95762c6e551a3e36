// Puts the hooks into a running program, and takes them out again. The loader's lock must be held.
#pragma once

void rebinding_install(void);

// The hooks stay callable, since the program may have saved their addresses or be inside one.
void rebinding_remove(void);
