// Shows that a recorder is alive to readers in other network namespaces, which cannot reach its
// socket. It holds a lock on one byte of the recording's folder: opening and closing the recording
// itself would drop the locks that SQLite holds there.
#pragma once

#include <stdbool.h>

// `control` is the recorder's name. The sign lasts as long as the calling process.
void presence_announce(const char *recording, const char *control);

// False also for a copy of the recording.
bool presence_seen(const char *recording, const char *control);
