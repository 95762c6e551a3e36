// An open recording. While it is being written it has a write-ahead log, so readers and the writer
// never wait for each other; the last to close it leaves one complete file.
#pragma once

#include "support/error.h"

#include <sqlite3.h>
#include <stdbool.h>
#include <sys/stat.h>

enum { RECORDING_COMPANIONS = 2 };

// See displacement.h.
struct recording_place {
    int file;
    struct stat seen; // When it was last found whole.
    dev_t folder_device;
    ino_t companions[RECORDING_COMPANIONS];
};

struct recording {
    sqlite3 *db;
    char *path; // As given.
    bool writing;
    bool durable;
    struct recording_place place;
    int64_t copied_at_version; // For upgrade.c. Zero if no table is copied.
    GHashTable *statements;    // See sql.h,
    GError *failure;           // and recording_check.
};

enum recording_access {
    RECORDING_READ,
    RECORDING_UPDATE, // The recording must exist.
    RECORDING_CREATE, // Adds to a recording, or makes one of a missing or empty file.
};

// A file that is not a recording, is cut short or is newer gives an error and stays untouched. So
// does, for RECORDING_CREATE, one that another user made.
struct recording *recording_open(const char *path, enum recording_access access, GError **error);

// Whether a file starts as a recording does, whatever its version or state.
bool recording_recognised(const char *path);

// A new file is not synced to the disk, which would slow a short program, until this is called
// between transactions. From then on it survives a power cut, less its last few commits.
void recording_make_durable(struct recording *recording);

// Moves everything committed into the main file. False while a reader still needs the log.
bool recording_checkpoint(struct recording *recording);

// The same, but without waiting for readers or emptying the log.
bool recording_catch_up(struct recording *recording);

void recording_close(struct recording *recording);

// Gives up the first failure of any sql.h call since the last check.
bool recording_check(struct recording *recording, GError **error);

// Notes the connection's current error, unless an earlier failure awaits its check.
void recording_fail(struct recording *recording);

typedef struct recording Recording;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Recording, recording_close)
