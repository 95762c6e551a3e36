#include "recorder/symbols/modules.h"

#include "arch/arch.h"
#include "support/module_file.h"
#include "support/proc.h"

#include <assert.h>
#include <fcntl.h>
#include <string.h>

enum { MAX_IDLE_FILES = 128, LEAST_SWEPT = 256 };

static GHashTable *by_identity;
static unsigned opened_lately;
static unsigned kept; // After the last sweep.

static struct module *intern(const char *identity, const char *path, const char *build_id)
{
    struct module *module = g_hash_table_lookup(by_identity, identity);
    if (!module) {
        module = g_new0(struct module, 1);
        *module = (struct module){g_utf8_make_valid(path, -1), g_strdup(build_id), .file = -1};
        g_hash_table_insert(by_identity, g_strdup(identity), module);
    }
    return module;
}

struct module *module_named(const char *name)
{
    return intern(name, name, NULL);
}

static void set_file(struct module *module, int file)
{
    if (module->file >= 0)
        close(module->file);
    module->file = file;
    if (file >= 0)
        fstat(file, &module->opened_as);
}

// Open files keep deleted programs on the disk.
static void close_idle_files(void)
{
    GHashTableIter walk;
    void *value = NULL;
    for (g_hash_table_iter_init(&walk, by_identity); g_hash_table_iter_next(&walk, NULL, &value);) {
        struct module *module = value;
        if (module->users == 0 && !module->is_downloaded)
            set_file(module, -1);
    }
    opened_lately = 0;
}

static int open_matching(const char *path, const char *build_id)
{
    return module_file_open(path, build_id, module_file_build_id);
}

// The link in /proc/PID/map_files for the module's first mapping, or NULL.
static char *mapping_link(pid_t pid, uint64_t start)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/map_files", pid);
    g_autofree char *prefix = g_strdup_printf("%lx-", start & ~(arch_page_bytes() - 1));
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_str_has_prefix(name, prefix))
            return g_build_filename(path, name, NULL);
    return NULL;
}

static int open_by_path(const struct process *process, const char *path, const char *build_id)
{
    g_autofree char *as_it_sees =
        g_strdup_printf("/proc/%d/%s/%s", process->proc_pid, *path == '/' ? "root" : "cwd", path);
    int file = open_matching(as_it_sees, build_id);
    return file >= 0 ? file : open_matching(path, build_id);
}

// With no build-id to check, a file that has changed since the process began may be another one.
static bool is_unchanged_since_start(const struct process *process, int file, const char *mapping)
{
    g_autofree char *target = mapping ? g_file_read_link(mapping, NULL) : NULL;
    if (target)
        return !g_str_has_suffix(target, " (deleted)");
    struct stat status;
    return fstat(file, &status) == 0 &&
           status.st_ctim.tv_sec * G_USEC_PER_SEC + status.st_ctim.tv_nsec / 1000 <=
               process->started_us + process->clock_offset_us;
}

static int open_module(const struct process *process, const struct module_definition *definition,
                       const char *path)
{
    const char *build_id = definition->build_id;
    g_auto(Descriptor) file = -1;
    if (definition->is_program && process->executable >= 0) {
        g_autofree char *own = g_strdup_printf("/proc/self/fd/%d", process->executable);
        if ((file = open_matching(own, build_id)) >= 0)
            return g_steal_fd(&file);
    }
    file = open_by_path(process, path, build_id);
    if (file >= 0 && build_id)
        return g_steal_fd(&file);
    g_autofree char *mapping = mapping_link(process->proc_pid, definition->start);
    if (file >= 0 && is_unchanged_since_start(process, file, mapping))
        return g_steal_fd(&file);
    return mapping ? open_matching(mapping, build_id) : -1; // Only root may.
}

static char *identity_of(const char *path, const char *build_id, int file)
{
    struct stat status = {0};
    if (build_id)
        return g_strdup_printf("%s %s", build_id, path);
    if (file >= 0)
        fstat(file, &status);
    return g_strdup_printf("%lx:%lx:%lx.%lx %s", status.st_dev, status.st_ino,
                           status.st_mtim.tv_sec, status.st_mtim.tv_nsec, path);
}

static struct module *acquire(struct process *process, const struct module_definition *definition)
{
    const char *path =
        definition->is_program && *definition->path != '/' ? process->program : definition->path;
    const char *build_id = definition->build_id;
    g_auto(Descriptor) file = build_id ? -1 : open_module(process, definition, path);
    g_autofree char *identity = identity_of(path, build_id, file);
    struct module *module = intern(identity, path, build_id);
    module_hold(module);
    module_verify(module);
    if (module->file < 0 && *path) {
        set_file(module, build_id ? open_module(process, definition, path) : g_steal_fd(&file));
        if (module->file >= 0 && ++opened_lately > MAX_IDLE_FILES)
            close_idle_files();
    }
    return module;
}

struct loaded_modules *modules_loaded_new(void)
{
    by_identity = by_identity ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct loaded_modules none = {g_ptr_array_new_with_free_func((GDestroyNotify)module_release),
                                  g_array_new(false, false, sizeof(struct placement))};
    return g_memdup2(&none, sizeof none);
}

struct module *modules_load(struct process *process, const struct module_definition *definition)
{
    struct loaded_modules *loaded = process->loaded;
    if (definition->id >= loaded->by_id->len)
        g_ptr_array_set_size(loaded->by_id, (int)definition->id + 1);
    if (loaded->by_id->pdata[definition->id])
        return loaded->by_id->pdata[definition->id];
    holdings_fetch(process);
    struct module *module = loaded->by_id->pdata[definition->id] = acquire(process, definition);
    struct placement placed = {definition->start, definition->end, definition->bias, module};
    g_array_append_val(loaded->placements, placed);
    if (definition->is_program)
        loaded->program = module;
    return module;
}

void modules_forget(struct process *process)
{
    g_ptr_array_unref(process->loaded->by_id);
    g_array_unref(process->loaded->placements);
    *process->loaded = (struct loaded_modules){0};
}

void module_hold(struct module *module)
{
    if (module)
        module->users++;
}

void module_release(struct module *module)
{
    if (!module)
        return;
    assert(module->users > 0);
    module->users--;
    module->is_recent = true;
}

bool modules_want_sweep(void)
{
    return by_identity && g_hash_table_size(by_identity) > kept + MAX(kept / 4, LEAST_SWEPT);
}

void modules_sweep(void (*forget)(struct module *module))
{
    GHashTableIter walk;
    void *value = NULL;
    for (g_hash_table_iter_init(&walk, by_identity); g_hash_table_iter_next(&walk, NULL, &value);) {
        struct module *module = value;
        if (!module_is_stale(module)) {
            module->is_recent = false;
            continue;
        }
        forget(module);
        set_file(module, -1);
        g_free(module->path);
        g_free(module->build_id);
        g_free(module);
        g_hash_table_iter_remove(&walk);
    }
    kept = g_hash_table_size(by_identity);
}

bool module_verify(struct module *module)
{
    if (module->file < 0 || !module_file_changed(module->file, &module->opened_as))
        return true;
    g_autofree char *own = g_strdup_printf("/proc/self/fd/%d", module->file);
    set_file(module, module->build_id ? open_matching(own, module->build_id) : -1);
    module->was_overwritten = true;
    return false;
}

void module_use_download(struct module *module, int file)
{
    set_file(module, file);
    module->is_downloaded = true;
}
