#include "cli/command.h"
#include "cli/output.h"
#include "schema/sql.h"
#include "support/module_file.h"
#include "support/proc.h"
#include "symboliser/debug_files.h"
#include "symboliser/symbol_file.h"
#include "text/progress.h"
#include "text/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>

struct recorded_module {
    int64_t id;
    char *path;
    char *build_id;
    GPtrArray *offered; // Paths of the user's files that have its build-id.
};

static void clear_module(void *pointer)
{
    struct recorded_module *module = pointer;
    g_free(module->path);
    g_free(module->build_id);
    g_ptr_array_unref(module->offered);
}

// Without a build-id, nothing shows that a file is the one that ran.
static GArray *modules_lacking_lines(struct recording *recording)
{
    GArray *modules = g_array_new(false, false, sizeof(struct recorded_module));
    g_array_set_clear_func(modules, clear_module);
    sqlite3_stmt *row = sql_query(
        recording, "SELECT id, path, build_id FROM module WHERE build_id IS NOT NULL AND id IN"
                   " (SELECT module FROM frame WHERE NOT EXISTS"
                   "  (SELECT 1 FROM symbol WHERE frame = frame.id AND file IS NOT NULL))");
    while (sql_next(recording, row)) {
        struct recorded_module module = {
            sqlite3_column_int64(row, 0), g_strdup(sql_column_text(row, 1)),
            g_strdup(sql_column_text(row, 2)), g_ptr_array_new_with_free_func(g_free)};
        g_array_append_val(modules, module);
    }
    return modules;
}

static void offer_file(GArray *modules, const char *path)
{
    g_auto(Descriptor) file = open(path, O_RDONLY | O_CLOEXEC);
    g_autofree char *build_id = file >= 0 ? elf_build_id(file) : NULL;
    for (guint i = 0; build_id && i < modules->len; i++) {
        struct recorded_module *module = &g_array_index(modules, struct recorded_module, i);
        if (g_str_equal(module->build_id, build_id))
            g_ptr_array_add(module->offered, g_strdup(path));
    }
}

static bool offer_places(GArray *modules, char **places, GError **error)
{
    for (char **place = places; *place; place++)
        if (access(*place, R_OK) != 0)
            return fail_with(error, "cannot read %s: %s", *place, g_strerror(errno));
    struct progress_ticker *ticker = progress_ticker_start("Looking for debug files", 0);
    FTS *walk = *places ? fts_open(places, FTS_LOGICAL, NULL) : NULL;
    for (const FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F)
            offer_file(modules, entry->fts_path);
    if (walk)
        fts_close(walk);
    progress_ticker_finish(ticker);
    return true;
}

// Looks up every frame of a module again, and keeps whichever names say more. Returns how many
// frames gained something.
static unsigned improve_frames(struct recording *recording, int64_t module,
                               struct symbol_file *file)
{
    unsigned improved = 0;
    sqlite3_stmt *row =
        sql_query(recording,
                  "SELECT id, address, (SELECT count(function) + count(file) FROM symbol WHERE"
                  " frame = frame.id) FROM frame WHERE module = ? AND address IS NOT NULL",
                  sql_int(module));
    while (sql_next(recording, row)) {
        g_autoptr(GArray) found = symbol_file_lookup(file, sqlite3_column_int64(row, 1) - 1ULL);
        const struct symbol *symbols = (const struct symbol *)found->data;
        if (naming_facts(symbols, found->len) <= (size_t)sqlite3_column_int64(row, 2))
            continue;
        naming_store(recording, sqlite3_column_int64(row, 0), symbols, found->len);
        improved++;
    }
    return improved;
}

// Takes the descriptor, which may be -1. Returns whether the file had lines.
static bool name_from(struct recording *recording, const struct recorded_module *module,
                      int descriptor, const char *path, unsigned *improved)
{
    g_autoptr(SymbolFile) file = descriptor >= 0 ? symbol_file_open(descriptor, path) : NULL;
    if (!file)
        return false;
    bool has_lines = symbol_file_read_lines(file);
    sql_script(recording, "BEGIN IMMEDIATE");
    unsigned count = improve_frames(recording, module->id, file);
    g_autofree char *name = g_path_get_basename(module->path);
    if (has_lines)
        sql_run(recording,
                "DELETE FROM warning WHERE instr(text, '" NAMING_MISSING "' || ? || ' ') = 1 AND"
                " process IN (SELECT p.id FROM process p JOIN module m USING (run) WHERE m.id = ?)",
                sql_text(name), sql_int(module->id));
    sql_script(recording, "COMMIT");
    *improved = MAX(*improved, count);
    return has_lines;
}

static bool name_module(struct recording *recording, const struct recorded_module *module,
                        unsigned *improved)
{
    const char *build_id = module->build_id;
    g_ptr_array_add(module->offered, g_strdup(module->path));
    for (guint i = 0; i < module->offered->len; i++) {
        const char *path = module->offered->pdata[i];
        if (name_from(recording, module, elf_open_matching(path, build_id), path, improved))
            return true;
    }
    return name_from(recording, module, debug_file_open_installed(build_id), module->path,
                     improved) ||
           (build_id_can_be_fetched() &&
            name_from(recording, module, debug_file_fetch(build_id), module->path, improved));
}

static int symbolize(char **arguments, GError **error)
{
    if (!*arguments)
        return cli_fail(error,
                        "name the recording, as in 'tenure symbolize tenure.searchd.4121.db'");
    g_autoptr(Recording) recording = recording_open(*arguments, RECORDING_UPDATE, error);
    if (!recording)
        return EXIT_TROUBLE;
    g_autoptr(GArray) modules = modules_lacking_lines(recording);
    if (!offer_places(modules, arguments + 1, error))
        return EXIT_TROUBLE;

    g_autoptr(GString) missing = g_string_new(NULL);
    struct progress_ticker *ticker = progress_ticker_start("Reading debug files", modules->len);
    unsigned total = 0;
    for (guint i = 0; i < modules->len; i++) {
        const struct recorded_module *module = &g_array_index(modules, struct recorded_module, i);
        unsigned improved = 0;
        g_autofree char *path = terminal_safe(module->path);
        g_autofree char *build_id = terminal_safe(module->build_id);
        if (!name_module(recording, module, &improved))
            g_string_append_printf(missing, "No debug file for %s (build-id %s)\n", path, build_id);
        total += improved;
        progress_ticker_step(ticker);
    }
    progress_ticker_finish(ticker);
    if (missing->len == 0)
        sql_run(recording, "DELETE FROM warning WHERE instr(text, '" NAMING_DUE "') = 1");
    if (!recording_check(recording, error))
        return EXIT_TROUBLE;
    printf("%sAdded names or lines to %u %s.\n", missing->str, total,
           total == 1 ? "frame" : "frames");
    return 0;
}

COMMAND(symbolize, .order = 85, .arguments = "FILE [DEBUG-FILE|DIR...]",
        .summary = "Add names to a recording from debug files",
        .description =
            "Gives functions, files and lines to the frames of FILE that lack them. It looks among "
            "the files and folders that you name, at each module's own path, in /usr/lib/debug, "
            "and on the servers in DEBUGINFOD_URLS. A file is used only if its build-id is that of "
            "the module that ran.",
        .run = symbolize);
