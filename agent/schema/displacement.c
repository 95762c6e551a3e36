#include "schema/displacement.h"

#include "support/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <zlib.h>

enum {
    EMPTY_BYTES = 1, // As SQLite has it, and as `echo >` leaves a file.
    COMPRESSOR_SILENCE_S = 30,
    PIECE_BYTES = 64 << 10,
    LOCK_TRIES = 100,
    LOCK_PAUSE_US = 10000,
};

static const char *const companions[RECORDING_COMPANIONS] = {"-wal", "-shm"};

static const char *real_path(const struct recording *recording)
{
    return sqlite3_db_filename(recording->db, "main");
}

// Zero if there is none.
static ino_t companion_inode(const char *path, size_t which)
{
    g_autofree char *name = g_strconcat(path, companions[which], NULL);
    struct stat status;
    return lstat(name, &status) == 0 ? status.st_ino : 0;
}

static void remove_companion(const char *path, size_t which)
{
    g_autofree char *name = g_strconcat(path, companions[which], NULL);
    unlink(name);
}

static dev_t folder_device(const struct recording *recording)
{
    g_autofree char *folder = g_path_get_dirname(real_path(recording));
    struct stat status;
    return stat(folder, &status) == 0 ? status.st_dev : 0;
}

void displacement_watch(struct recording *recording)
{
    if (!recording->writing && sqlite3_db_readonly(recording->db, "main"))
        return;
    // Closing any other kind of descriptor would drop SQLite's locks.
    recording->place.file = open(real_path(recording), O_PATH | O_CLOEXEC);
    fstat(recording->place.file, &recording->place.seen);
    recording->place.folder_device = folder_device(recording);
    for (size_t i = 0; i < RECORDING_COMPANIONS; i++)
        recording->place.companions[i] = companion_inode(real_path(recording), i);
}

// A checkpoint just after a truncation gives the file a size again, but leaves a hole at its start.
static bool starts_with_hole(const struct recording *recording)
{
    sqlite3_file *file = NULL;
    char first = 0;
    sqlite3_file_control(recording->db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    return file->pMethods->xRead(file, &first, 1, 0) == SQLITE_OK && first == 0;
}

enum displacement displacement_of(struct recording *recording)
{
    struct recording_place *place = &recording->place;
    struct stat own;
    struct stat named = {0};
    if (fstat(place->file, &own) != 0)
        return DISPLACED_NOT;
    if (own.st_size <= EMPTY_BYTES || starts_with_hole(recording))
        return DISPLACED_EMPTIED;
    place->seen = own;
    if (stat(real_path(recording), &named) != 0 && errno != ENOENT && errno != ENOTDIR)
        return DISPLACED_NOT;
    if (named.st_ino != own.st_ino || named.st_dev != own.st_dev) {
        if (own.st_nlink == 0)
            return DISPLACED_DELETED;
        return folder_device(recording) == place->folder_device ? DISPLACED_MOVED
                                                                : DISPLACED_WITH_FOLDER;
    }
    for (size_t i = 0; i < RECORDING_COMPANIONS; i++)
        if (place->companions[i] &&
            place->companions[i] != companion_inode(real_path(recording), i))
            return DISPLACED_LOG;
    return DISPLACED_NOT;
}

void displacement_remove_companions(const struct recording *recording)
{
    for (size_t i = 0; i < RECORDING_COMPANIONS; i++)
        if (companion_inode(real_path(recording), i) == recording->place.companions[i])
            remove_companion(real_path(recording), i);
}

static bool holds_run(const char *path, int64_t started_at)
{
    g_autofree char *escaped = g_uri_escape_string(path, "/", false);
    g_autofree char *uri = g_strconcat("file://", escaped, "?immutable=1", NULL);
    g_autofree char *sql = g_strdup_printf("SELECT 1 FROM run WHERE started_at = %ld", started_at);
    sqlite3 *db = NULL;
    sqlite3_stmt *row = NULL;
    bool found = sqlite3_open_v2(uri, &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL) == 0 &&
                 sqlite3_prepare_v2(db, sql, -1, &row, NULL) == SQLITE_OK &&
                 sqlite3_step(row) == SQLITE_ROW;
    sqlite3_finalize(row);
    sqlite3_close(db);
    return found;
}

static bool is_younger_file(const char *path, const struct stat *original, struct stat *status)
{
    return lstat(path, status) == 0 && S_ISREG(status->st_mode) &&
           status->st_ino != original->st_ino && status->st_uid == original->st_uid &&
           (status->st_mtim.tv_sec - original->st_mtim.tv_sec
                ?: status->st_mtim.tv_nsec - original->st_mtim.tv_nsec) >= 0;
}

// Only checkpoints change the file, so the log fits any copy that was made since the last of them.
static bool is_latest_copy(const char *path, const struct stat *original, int64_t run_started_at)
{
    struct stat copy;
    return is_younger_file(path, original, &copy) && copy.st_size == original->st_size &&
           holds_run(path, run_started_at);
}

static bool give_log(const struct recording *recording, const char *copy)
{
    sqlite3_file *log = NULL;
    sqlite3_int64 bytes = 0;
    sqlite3_file_control(recording->db, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
    if (!log || !log->pMethods || log->pMethods->xFileSize(log, &bytes) != SQLITE_OK)
        return false;
    g_autofree char *path = g_strconcat(copy, companions[0], NULL);
    g_auto(Descriptor) file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    // SQLite ignores a commit that is cut short, so a failure here does no harm.
    static char piece[PIECE_BYTES];
    for (int64_t at = 0; file >= 0 && at < bytes; at += sizeof piece) {
        int count = (int)MIN(bytes - at, (int64_t)sizeof piece);
        if (log->pMethods->xRead(log, piece, count, at) != SQLITE_OK ||
            write(file, piece, count) != count)
            break;
    }
    return file >= 0;
}

static struct recording *complete(struct recording *recording, const char *path,
                                  int64_t run_started_at)
{
    bool fits = is_latest_copy(path, &recording->place.seen, run_started_at);
    return fits && give_log(recording, path) ? recording_open(path, RECORDING_UPDATE, NULL) : NULL;
}

static bool unpack(const char *archive, int file, int64_t bytes)
{
    static char piece[PIECE_BYTES];
    gzFile input = gzopen(archive, "re");
    int count = 0;
    while (input && bytes >= 0 && (count = gzread(input, piece, sizeof piece)) > 0 &&
           write(file, piece, count) == count)
        bytes -= count;
    return gzclose(input) == Z_OK && count == 0 && bytes == 0;
}

static struct recording *complete_unpacked(struct recording *recording, const char *archive,
                                           int64_t run_started_at)
{
    const struct stat *original = &recording->place.seen;
    struct stat status;
    if (!g_str_has_suffix(archive, ".gz") || !is_younger_file(archive, original, &status))
        return NULL;
    g_autofree char *path = g_strconcat(real_path(recording), ".XXXXXX", NULL);
    int file = g_mkstemp_full(path, O_WRONLY | O_CLOEXEC, 0600);
    if (file < 0)
        return NULL;
    bool is_whole = unpack(archive, file, original->st_size);
    close(file);
    struct recording *copy = is_whole ? complete(recording, path, run_started_at) : NULL;
    unlink(path);
    for (size_t i = 0; i < RECORDING_COMPANIONS; i++)
        remove_companion(path, i);
    return copy;
}

static struct recording *try_neighbours(struct recording *recording, int64_t run_started_at,
                                        __typeof__(complete) *attempt)
{
    g_autofree char *folder = g_path_get_dirname(real_path(recording));
    g_autofree char *stem = g_path_get_basename(real_path(recording));
    *(strrchr(stem, '.') ?: strchr(stem, '\0')) = '\0';
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    struct recording *copy = NULL;
    for (const char *name; !copy && listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        copy = g_str_has_prefix(name, stem) ? attempt(recording, path, run_started_at) : NULL;
    }
    return copy;
}

struct recording *displacement_complete_copy(struct recording *recording, int64_t run_started_at)
{
    return try_neighbours(recording, run_started_at, complete);
}

struct recording *displacement_unpack_copy(struct recording *recording, int64_t run_started_at)
{
    return try_neighbours(recording, run_started_at, complete_unpacked);
}

bool displacement_is_being_compressed(const struct recording *recording)
{
    static const char *const suffixes[] = {".gz", ".bz2", ".xz", ".zst", ".lz4"};
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", recording->place.file);
    g_autofree char *path = g_file_read_link(link, NULL);
    for (size_t i = 0; path && i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *name = g_strconcat(path, suffixes[i], NULL);
        struct stat archive;
        if (stat(name, &archive) == 0 && time(NULL) - archive.st_mtime < COMPRESSOR_SILENCE_S)
            return true;
    }
    return false;
}

// In this order: a new recording gets its companions only once it is no longer empty.
static bool has_leftovers(const char *path)
{
    struct stat status;
    return (companion_inode(path, 0) || companion_inode(path, 1)) && stat(path, &status) == 0 &&
           S_ISREG(status.st_mode) && status.st_size <= EMPTY_BYTES;
}

void displacement_clear_leftovers(const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    if (!real || !has_leftovers(real))
        return;
    // Several recorders may be at this. Anyone can hold the lock, so it is not awaited for long.
    g_autofree char *name = g_path_get_dirname(real);
    g_auto(Descriptor) folder = open(name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int i = 0; i < LOCK_TRIES && flock(folder, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK; i++)
        g_usleep(LOCK_PAUSE_US);
    if (!has_leftovers(real))
        return;
    g_autofree char *fresh = g_strconcat(real, ".XXXXXX", NULL);
    g_auto(Descriptor) file = g_mkstemp_full(fresh, O_WRONLY | O_CLOEXEC, 0600);
    if (file >= 0 && rename(fresh, real) != 0)
        unlink(fresh);
    for (size_t i = 0; i < RECORDING_COMPANIONS; i++)
        remove_companion(real, i);
}
