#include "schema/recording.h"

#include "schema/definition.h"
#include "schema/displacement.h"
#include "schema/sql.h"
#include "schema/upgrade.h"
#include "support/ownership.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUSY_TIMEOUT_MS = 5000, CHECKPOINT_TIMEOUT_MS = 250 };

// The start of an SQLite file. Numbers are big-endian.
struct file_header {
    char magic[16];
    uint16_t page_bytes; // 1 means 65,536.
    uint8_t write_version;
    uint8_t read_version; // 2 with a write-ahead log.
    uint32_t before_page_count[2];
    uint32_t page_count;
    uint32_t before_user_version[7];
    uint32_t user_version;
    uint32_t incremental_vacuum;
    uint32_t application_id;
};
_Static_assert(offsetof(struct file_header, application_id) == 68, "SQLite's file format");

void recording_fail(struct recording *recording)
{
    if (recording->failure)
        return;
    int code = sqlite3_errcode(recording->db) & 0xff;
    int cause = sqlite3_system_errno(recording->db);
    const char *reason = sqlite3_errmsg(recording->db);
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        reason = "the recording is damaged or cut short; copy it again";
    else if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause)
        reason = g_strerror(cause);
    fail_with(&recording->failure, "cannot %s %s: %s", recording->writing ? "write" : "read",
              recording->path, reason);
}

bool recording_check(struct recording *recording, GError **error)
{
    if (!recording->failure)
        return true;
    g_propagate_error(error, g_steal_pointer(&recording->failure));
    return false;
}

static bool has_companion(const struct recording *recording, const char *suffix)
{
    g_autofree char *path = g_strconcat(sqlite3_db_filename(recording->db, "main"), suffix, NULL);
    struct stat status;
    return stat(path, &status) == 0 && status.st_size > 0;
}

// Reads through SQLite's own descriptor: closing another would drop this process's locks.
static bool read_header(struct recording *recording, bool may_be_empty, struct file_header *header,
                        GError **error)
{
    const char *path = recording->path;
    sqlite3_file *file = NULL;
    sqlite3_int64 bytes = 0;
    sqlite3_file_control(recording->db, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    int outcome = file->pMethods->xRead(file, header, sizeof *header, 0);
    // While either of these exists, the file may be in the middle of growing.
    bool growing = has_companion(recording, "-wal") || has_companion(recording, "-journal");
    file->pMethods->xFileSize(file, &bytes);

    if (outcome == SQLITE_IOERR_SHORT_READ && may_be_empty && (bytes == 0 || bytes >= 512))
        return true; // Empty, or another recorder has filled it in this instant.
    if (bytes == 0)
        return fail_with(error, "%s is empty, not a tenure recording", path);
    bool is_sqlite = memcmp(header->magic, "SQLite format 3", MIN(bytes, 16)) == 0;
    if (!is_sqlite || (outcome == SQLITE_OK &&
                       GUINT32_FROM_BE(header->application_id) != RECORDING_APPLICATION_ID))
        return fail_with(error, "%s is not a tenure recording; name another file", path);
    uint32_t version = GUINT32_FROM_BE(header->user_version);
    if (version > RECORDING_VERSION)
        return fail_with(error, "%s comes from a newer tenure (format %u, not %d); upgrade tenure",
                         path, version, RECORDING_VERSION);
    int64_t page_bytes = GUINT16_FROM_BE(header->page_bytes);
    int64_t expected = GUINT32_FROM_BE(header->page_count) * (page_bytes == 1 ? 65536 : page_bytes);
    if (outcome != SQLITE_OK || (!growing && bytes < expected))
        return fail_with(error, "%s is cut short or damaged; copy the whole recording again", path);
    return true;
}

static bool connect_to(struct recording *recording, const char *parameters, GError **error)
{
    g_autofree char *folder = g_get_current_dir();
    g_autofree char *path = g_path_is_absolute(recording->path)
                                ? g_strdup(recording->path)
                                : g_build_filename(folder, recording->path, NULL);
    g_autofree char *escaped = g_uri_escape_string(path, "/", false);
    g_autofree char *uri = g_strconcat("file://", escaped, parameters, NULL);
    sqlite3_close(recording->db);
    // Readers ask for write access too, so that the last one out can remove the log. SQLite
    // settles for less.
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX;
    if (sqlite3_open_v2(uri, &recording->db, flags, NULL) != SQLITE_OK)
        recording_fail(recording);
    sqlite3_busy_timeout(recording->db, BUSY_TIMEOUT_MS);
    return recording_check(recording, error);
}

bool recording_recognised(const char *path)
{
    struct recording recording = {.path = (char *)path};
    struct file_header header = {0};
    if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && connect_to(&recording, "?mode=ro", NULL))
        read_header(&recording, false, &header, NULL);
    sqlite3_close(recording.db);
    return GUINT32_FROM_BE(header.application_id) == RECORDING_APPLICATION_ID;
}

static void migrate(struct recording *recording)
{
    sql_script(recording, "BEGIN IMMEDIATE");
    // Another recorder may have been quicker.
    int64_t version = sql_number(recording, "PRAGMA user_version");
    if (version < RECORDING_VERSION) {
        if (version == 0)
            sql_script(recording, recording_tables);
        else
            upgrade_in_place(recording);
        sql_script(recording, recording_views);
        g_autofree char *stamp =
            g_strdup_printf("PRAGMA application_id = %d; PRAGMA user_version = %d",
                            RECORDING_APPLICATION_ID, RECORDING_VERSION);
        sql_script(recording, stamp);
    }
    sql_script(recording, "COMMIT");
}

// Changing the journal mode ignores the busy timeout.
static void start_log(struct recording *recording)
{
    for (int waited_ms = 0; waited_ms < BUSY_TIMEOUT_MS; waited_ms += 10) {
        int outcome = sqlite3_exec(recording->db, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
        if (outcome == SQLITE_OK)
            return;
        if (outcome != SQLITE_BUSY)
            break;
        g_usleep(10000);
    }
    recording_fail(recording);
}

void recording_make_durable(struct recording *recording)
{
    if (!recording->durable)
        sql_script(recording, "PRAGMA synchronous = NORMAL");
    recording->durable = true;
}

static void prepare_writing(struct recording *recording, const struct file_header *header)
{
    // The program waits for this, and a new file has nothing to lose in a power cut.
    if (header->user_version == 0) {
        chmod(recording->path, 0600);
        sql_script(recording, "PRAGMA synchronous = OFF; PRAGMA auto_vacuum = INCREMENTAL");
    }
    if (GUINT32_FROM_BE(header->user_version) < RECORDING_VERSION)
        migrate(recording);
    if (!recording->failure)
        start_log(recording);
    if (header->user_version != 0)
        recording_make_durable(recording);
    // A read opens the companions.
    sql_script(recording, "PRAGMA journal_size_limit = 4194304; PRAGMA schema_version");
}

static bool prepare_reading(struct recording *recording, const struct file_header *header,
                            GError **error)
{
    g_autofree char *folder = g_path_get_dirname(sqlite3_db_filename(recording->db, "main"));
    bool can_write = !sqlite3_db_readonly(recording->db, "main") && access(folder, W_OK) == 0;
    // A file that was open when its recorder ended is still marked as having a log. Reading it
    // would create one.
    if (header->read_version == 2 && !can_write && !has_companion(recording, "-wal") &&
        !has_companion(recording, "-shm") && !connect_to(recording, "?immutable=1", error))
        return false;
    sql_number(recording, "SELECT count(*) FROM run");
    if (!recording->failure && GUINT32_FROM_BE(header->user_version) < RECORDING_VERSION)
        upgrade_for_reading(recording);
    return true;
}

// Hashing all of a statement's text would cost a tenth as much as running it.
static guint hash_sql(const void *sql)
{
    return strlen(sql);
}

static bool ensure_file(const char *path)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return file >= 0 ? close(file) == 0 : errno == EEXIST;
}

static bool check_owners(const char *path, GError **error)
{
    static const char *const suffixes[] = {"-wal", "-shm", "-journal"};
    g_autofree char *real = realpath(path, NULL);
    bool safe = ownership_check(path, error);
    for (size_t i = 0; safe && i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *companion = g_strconcat(real ?: path, suffixes[i], NULL);
        safe = ownership_check(companion, error);
    }
    return safe;
}

struct recording *recording_open(const char *path, enum recording_access access, GError **error)
{
    struct stat status;
    bool creating = access == RECORDING_CREATE;
    if (creating && !check_owners(path, error))
        return NULL;
    if ((creating && !ensure_file(path)) || stat(path, &status) != 0) {
        fail_with(error, "cannot %s %s: %s", creating ? "create" : "open", path, g_strerror(errno));
        return NULL;
    }
    if (!S_ISREG(status.st_mode)) {
        fail_with(error, "%s is %s, not a tenure recording; name a file", path,
                  S_ISDIR(status.st_mode) ? "a directory" : "a special file");
        return NULL;
    }

    if (creating && !ownership_check(path, error)) // Someone may have been quicker to make it.
        return NULL;
    if (creating)
        displacement_clear_leftovers(path);

    g_autoptr(Recording) recording = g_new0(struct recording, 1);
    recording->place.file = -1;
    recording->path = g_strdup(path);
    recording->statements =
        g_hash_table_new_full(hash_sql, g_str_equal, g_free, (GDestroyNotify)sql_finalize);
    struct file_header header = {0};
    if (!connect_to(recording, "", error) || !read_header(recording, creating, &header, error))
        return NULL;
    recording->writing = access != RECORDING_READ;
    if (recording->writing)
        prepare_writing(recording, &header);
    else if (!prepare_reading(recording, &header, error))
        return NULL;
    displacement_watch(recording);
    return recording_check(recording, error) ? g_steal_pointer(&recording) : NULL;
}

bool recording_catch_up(struct recording *recording)
{
    int logged = 0;
    int moved = 0;
    return displacement_of(recording) != DISPLACED_EMPTIED &&
           sqlite3_wal_checkpoint_v2(recording->db, NULL, SQLITE_CHECKPOINT_PASSIVE, &logged,
                                     &moved) == SQLITE_OK &&
           moved == logged;
}

bool recording_checkpoint(struct recording *recording)
{
    if (displacement_of(recording) == DISPLACED_EMPTIED)
        return false;
    sqlite3_busy_timeout(recording->db, CHECKPOINT_TIMEOUT_MS);
    int outcome =
        sqlite3_wal_checkpoint_v2(recording->db, NULL, SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    sqlite3_busy_timeout(recording->db, BUSY_TIMEOUT_MS);
    return outcome == SQLITE_OK;
}

void recording_close(struct recording *recording)
{
    g_hash_table_unref(recording->statements);
    bool checkpointed = recording->writing && recording_checkpoint(recording);
    if (displacement_of(recording) != DISPLACED_NOT) {
        sqlite3_db_config(recording->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    } else if (checkpointed) {
        // This fails, harmlessly, if anyone else has the file open.
        sqlite3_busy_timeout(recording->db, 0);
        sqlite3_exec(recording->db, "PRAGMA synchronous = OFF; PRAGMA journal_mode = DELETE", NULL,
                     NULL, NULL);
    }
    sqlite3_close_v2(recording->db);
    if (recording->place.file >= 0)
        close(recording->place.file);
    g_clear_error(&recording->failure);
    g_free(recording->path);
    g_free(recording);
}
