#include "preload/life/absence.h"

#include "ledger/control.h"
#include "ledger/raw_syscall.h"
#include "preload/base/settings.h"
#include "preload/loader/image.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// The address itself is left as it is, so that children are recorded once the recorder is back.
#define TOLD_VARIABLE "TENURE_ABSENT"

static char told[sizeof TOLD_VARIABLE "=" + CONTROL_NAME_BYTES];

static bool file_contains(int file, const char *word)
{
    char text[1024];
    size_t length = strlen(word);
    size_t kept = 0;
    for (long got; (got = raw_syscall(SYS_read, file, text + kept, sizeof text - kept)) > 0;) {
        size_t filled = kept + (size_t)got;
        if (memmem(text, filled, word, length))
            return true;
        kept = filled < length ? filled : length;
        memmove(text, text + filled - kept, kept);
    }
    return false;
}

// A parent that registered before the recorder went has left no mark in the environment.
static bool parent_has_agent(void)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", getppid());
    int maps = (int)raw_syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
    // One that changed its user is unreadable. Services and jobs lead a group, and workers do not.
    if (maps < 0)
        return getppid() > 1 && getpgrp() != raw_syscall(SYS_getpid);
    bool found = file_contains(maps, basename(image_of_agent()->l_name));
    raw_syscall(SYS_close, maps);
    return found;
}

bool absence_is_news(const char *name)
{
    const char *known = settings_find(settings_environment(), TOLD_VARIABLE);
    if (known && strcmp(known, name) == 0)
        return false;
    snprintf(told, sizeof told, TOLD_VARIABLE "=%s", name);
    return !parent_has_agent();
}

void absence_export(void)
{
    if (*told)
        settings_export(told);
}
