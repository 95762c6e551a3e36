// The program's arguments and environment, which the agent may need before the C library has them.
#pragma once

#include "preload/base/base.h"

char **settings_arguments(void);
char **settings_environment(void);

// Has settings_environment return `environment` instead, until this is called with NULL.
void settings_substitute(char **environment);

// The value of `name` in `environment`, which may be NULL, or else NULL.
const char *settings_find(char *const environment[], const char *name);

size_t settings_count(char *const environment[]);

// Copies `environment` with "NAME=VALUE" set, and returns the end of the copy. `extended` has room
// for settings_count + 2.
char **settings_extend(char **extended, char *const environment[], char *assignment);

// Adds "NAME=VALUE", which must stay valid, to the program's environment.
void settings_export(char *assignment);
