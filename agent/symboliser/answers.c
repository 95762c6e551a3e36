#include "symboliser/answers.h"

#include "support/proc.h"
#include "symboliser/confinement.h"
#include "symboliser/debug_files.h"
#include "symboliser/linked_in.h"

#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    MAX_OPEN_FILES = 64,
    KEPT_BYTES = 128 << 20,     // Beyond this, one file's lines displace the others'.
    LEAST_ROOM_BYTES = 4 << 20, // Enough for a small program, and too little to matter.
};

static GHashTable *open_files; // By identity_of.
static int64_t inflated_bytes;

static char *identity_of(const struct question *question, int descriptor)
{
    struct stat status = {0};
    fstat(descriptor, &status);
    return g_strdup_printf("%lx:%lx:%lx:%lx.%lx %s %d", status.st_dev, status.st_ino,
                           status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                           question->build_id, question->room_bytes < 0);
}

static gboolean is_other(void *identity G_GNUC_UNUSED, void *file, void *kept)
{
    return file != kept;
}

static void close_all_but(struct symbol_file *kept)
{
    g_hash_table_foreach_remove(open_files, is_other, kept);
    inflated_bytes = 0;
    malloc_trim(0);
}

static struct symbol_file *find_file(const struct question *question, int descriptor)
{
    if (!open_files)
        open_files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                           (GDestroyNotify)symbol_file_close);
    g_autofree char *identity = identity_of(question, descriptor);
    struct symbol_file *file = g_hash_table_lookup(open_files, identity);
    if (file && !symbol_file_changed(file))
        return file;
    if (g_hash_table_size(open_files) >= MAX_OPEN_FILES)
        close_all_but(NULL);
    int own = descriptor >= 0 ? fcntl(descriptor, F_DUPFD_CLOEXEC, 0)
                              : debug_file_open_installed(question->build_id);
    file = own >= 0 ? symbol_file_open(own, question->path) : NULL;
    if (file)
        g_hash_table_insert(open_files, g_steal_pointer(&identity), file);
    return file;
}

static unsigned read_lines(struct symbol_file *file, int64_t room_bytes)
{
    room_bytes = MAX(room_bytes, LEAST_ROOM_BYTES);
    int64_t needed = symbol_file_bytes_for_lines(file);
    if (needed > room_bytes)
        return ANSWER_LACKED_ROOM;
    if (needed > 0 && inflated_bytes + needed > MIN(KEPT_BYTES, room_bytes))
        close_all_but(file);
    inflated_bytes += needed;
    // What the indexes will take cannot be told beforehand. Running out ends this process.
    confinement_limit_growth(room_bytes + LEAST_ROOM_BYTES);
    return symbol_file_read_lines(file) ? ANSWER_HAS_LINES : 0;
}

static void add_names(GVariantBuilder *names, struct symbol_file *file, enum question_type type,
                      uint64_t address)
{
    if (type == QUESTION_GLOBALS) {
        g_autofree char *name = symbol_file_name_at(file, address);
        if (name)
            g_variant_builder_add(names, "(sssi)", name, "", "", 0);
        return;
    }
    g_autoptr(GArray) symbols = symbol_file_lookup(file, address);
    for (guint i = 0; i < symbols->len; i++) {
        const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);
        g_variant_builder_add(names, "(sssi)", symbol->function ?: "", symbol->mangled ?: "",
                              symbol->file ?: "", symbol->line);
    }
}

GVariant *answers_give(const struct question *question, int descriptor)
{
    struct symbol_file *file = find_file(question, descriptor);
    unsigned flags = 0;
    if (file && question->type == QUESTION_LINKED_IN)
        flags = linked_in_find(file);
    else if (file && question->type == QUESTION_FRAMES && question->room_bytes >= 0)
        flags = read_lines(file, question->room_bytes);

    GVariantBuilder names;
    g_variant_builder_init(&names, G_VARIANT_TYPE("aa(sssi)"));
    for (uint32_t i = 0; file && i < question->count; i++) {
        g_variant_builder_open(&names, G_VARIANT_TYPE("a(sssi)"));
        add_names(&names, file, question->type, question->addresses[i]);
        g_variant_builder_close(&names);
    }
    confinement_limit_growth(INT64_MAX);
    if (file && symbol_file_changed(file))
        _exit(EXIT_FAILURE); // The names may be another file's.
    return g_variant_ref_sink(g_variant_new(ANSWER_TYPE, flags, &names));
}
