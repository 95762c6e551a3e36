// Tells a temporary file from one, such as a log, that was meant to keep its name. The recorder
// cannot, if the name goes before its first look. All of it keeps errno.
#pragma once

// For a file that was just opened by name, with the flags of open. Returns `descriptor`.
int names_note_open(int descriptor, const char *path, int flags);

// The same for a stream, with the mode of fopen.
void names_note_stream(int descriptor, const char *path, const char *mode);

// Comes before the real call, so that no look finds the file deleted and still meant to be named.
void names_note_unlink(const char *path);
