// Of a tree of processes whose recorder is not there, only the topmost tells the user.
#pragma once

#include "preload/base/base.h"

// Whether it falls to this process. `name` is the recorder's.
bool absence_is_news(const char *name);

// Lets the programs that this process will run know that it has been dealt with, if it has.
void absence_export(void);
