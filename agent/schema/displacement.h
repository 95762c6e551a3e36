// A recording that is moved, deleted or truncated while it is open, as logrotate does.
//
// SQLite holds the file and its two companions open, but finds and deletes the companions by name.
// So they stay behind with the last commits in them, and a new file of that name must not take them
// for its own. Nor may the old connection delete the new file's, or write into an emptied file.
#pragma once

#include "schema/recording.h"

enum displacement {
    DISPLACED_NOT,
    DISPLACED_WITH_FOLDER, // It is whole, somewhere else, and its old folder is gone.
    DISPLACED_LOG,         // Only a companion has gone.
    DISPLACED_MOVED,
    DISPLACED_DELETED,
    DISPLACED_EMPTIED,
};

// Notes which files a recording that has just been opened consists of.
void displacement_watch(struct recording *recording);

enum displacement displacement_of(struct recording *recording);

// Frees the companions' names for a new file, if they are still this recording's.
void displacement_remove_companions(const struct recording *recording);

// For one that was deleted or emptied: finds a copy beside it that lacks only the commits in the
// log, and gives it that log. Returns it open, or NULL. `run_started_at` marks a true copy.
struct recording *displacement_complete_copy(struct recording *recording, int64_t run_started_at);

// The same for a copy that gzip has already packed. What it returns is a file with no name.
struct recording *displacement_unpack_copy(struct recording *recording, int64_t run_started_at);

// Whether an archive of it is being written. To change the file now would tear that archive.
bool displacement_is_being_compressed(const struct recording *recording);

// Replaces an empty file that has companions, and removes them. Others may hold all three open.
void displacement_clear_leftovers(const char *path);
