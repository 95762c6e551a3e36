#include "recorder/store/modules.h"

#include "support/module_file.h"
#include "support/proc.h"

#include <fcntl.h>
#include <string.h>

enum { MAX_IDLE_FILES = 128 };

struct modules {
    GHashTable *by_identity;
    unsigned opened_since_sweep;
};

struct modules *modules_new(void)
{
    struct modules *modules = g_new0(struct modules, 1);
    modules->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return modules;
}

static struct module *intern(struct modules *modules, const char *identity, const char *path,
                             const char *build_id)
{
    struct module *module = g_hash_table_lookup(modules->by_identity, identity);
    if (!module) {
        module = g_new0(struct module, 1);
        *module = (struct module){g_utf8_make_valid(path, -1), g_strdup(build_id), .file = -1};
        g_hash_table_insert(modules->by_identity, g_strdup(identity), module);
    }
    return module;
}

struct module *module_named(struct modules *modules, const char *name)
{
    return intern(modules, name, name, NULL);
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
static void close_idle_files(struct modules *modules)
{
    GHashTableIter walk;
    void *value = NULL;
    for (g_hash_table_iter_init(&walk, modules->by_identity);
         g_hash_table_iter_next(&walk, NULL, &value);) {
        struct module *module = value;
        if (module->users == 0 && !module->is_downloaded)
            set_file(module, -1);
    }
    modules->opened_since_sweep = 0;
}

static int open_matching(const char *path, const char *build_id)
{
    return module_file_open(path, build_id, module_file_build_id);
}

// The link in /proc/PID/map_files for the module's first mapping, or NULL.
static char *mapping_link(pid_t pid, uint64_t start)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/map_files", pid);
    g_autofree char *prefix = g_strdup_printf("%lx-", start & ~(uint64_t)(LEDGER_PAGE_BYTES - 1));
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

struct module *module_acquire(struct modules *modules, struct process *process,
                              const struct module_definition *definition)
{
    const char *path =
        definition->is_program && *definition->path != '/' ? process->program : definition->path;
    const char *build_id = definition->build_id;
    g_auto(Descriptor) file = build_id ? -1 : open_module(process, definition, path);
    g_autofree char *identity = identity_of(path, build_id, file);
    struct module *module = intern(modules, identity, path, build_id);
    module->users++;
    module_verify(module);
    if (module->file < 0 && *path) {
        set_file(module, build_id ? open_module(process, definition, path) : g_steal_fd(&file));
        if (module->file >= 0 && ++modules->opened_since_sweep > MAX_IDLE_FILES)
            close_idle_files(modules);
    }
    return module;
}

void module_release(struct module *module)
{
    if (module)
        module->users--;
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
