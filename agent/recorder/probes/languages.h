// The runtimes whose objects and script lines tenure does not see. It only names them.
#pragma once

#include "recorder/process/process.h"

enum language {
    LANGUAGE_NONE,
    LANGUAGE_PERL, // Of two in one process, the later counts.
    LANGUAGE_PHP,
    LANGUAGE_RUBY,
    LANGUAGE_NODE,
    LANGUAGE_GO,
    LANGUAGE_COUNT
};

// As in table `process`. NULL for none.
const char *language_name(enum language language);

// A step of each observation: sets `language` in struct probe_state, and says what is not seen.
void languages_observe(struct process *process);
