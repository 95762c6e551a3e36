// Tells the program that is being watched from the ones around it, by their paths.
#pragma once

#include <stdbool.h>

// One of the system's commands. If it runs only briefly, it is some other program's helper.
bool program_is_system_command(const char *path);

// A shell or the like, which lasts only because it waits for others.
bool program_is_launcher(const char *path);
