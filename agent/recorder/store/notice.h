// Tells the user, once, that recording has failed. The recorder does not hold the program's stderr,
// since a reader may be waiting for its end, so it borrows it for the one line. It does so only
// while that is still the file that the program started with: descriptor 2 may since be a client's.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct notice *notice_new(pid_t pid);
void notice_give(struct notice *notice, const char *sentence);
bool notice_was_given(const struct notice *notice);
