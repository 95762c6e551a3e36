#include "recorder/store/modules.h"

#include "recorder/symbols/debug_files.h"
#include "support/proc.h"

#include <fcntl.h>
#include <string.h>

enum {
    MAX_IDLE_FILES = 128,
    FETCH_THREADS = 2,
    FETCH_PATIENCE_US = 2000000,
    VERIFY_EVERY_US = 1000
};

struct modules {
    struct recorder *recorder;
    GHashTable *by_identity;
    unsigned opened_since_sweep;
    GThreadPool *fetchers;
    unsigned fetches_running;
    int64_t first_fetch_us;
    GPtrArray *fetched;
};

struct fetch {
    struct module *module;
    int file;
};

struct modules *modules_new(struct recorder *recorder)
{
    struct modules *modules = g_new0(struct modules, 1);
    modules->recorder = recorder;
    modules->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    modules->fetched = g_ptr_array_new();
    return modules;
}

static struct module *intern(struct modules *modules, const char *identity, const char *path,
                             const char *build_id)
{
    struct module *module = g_hash_table_lookup(modules->by_identity, identity);
    if (!module) {
        module = g_new0(struct module, 1);
        *module =
            (struct module){modules, g_utf8_make_valid(path, -1), g_strdup(build_id), .file = -1};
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
    g_clear_pointer(&module->symbols, symbol_file_close);
    if (module->file >= 0)
        close(module->file);
    module->file = file;
    if (file >= 0)
        fstat(file, &module->opened_as);
}

// Open files keep deleted programs on the disk, and their indexes take memory.
static void close_idle_files(struct modules *modules)
{
    GHashTableIter walk;
    void *value = NULL;
    for (g_hash_table_iter_init(&walk, modules->by_identity);
         g_hash_table_iter_next(&walk, NULL, &value);) {
        struct module *module = value;
        if (module->users == 0 && !module->fetch_started)
            set_file(module, -1);
    }
    modules->opened_since_sweep = 0;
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
    int file = elf_open_matching(as_it_sees, build_id);
    return file >= 0 ? file : elf_open_matching(path, build_id);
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
        if ((file = elf_open_matching(own, build_id)) >= 0)
            return g_steal_fd(&file);
    }
    file = open_by_path(process, path, build_id);
    if (file >= 0 && build_id)
        return g_steal_fd(&file);
    g_autofree char *mapping = mapping_link(process->proc_pid, definition->start);
    if (file >= 0 && is_unchanged_since_start(process, file, mapping))
        return g_steal_fd(&file);
    int mapped = mapping ? elf_open_matching(mapping, build_id) : -1; // Only root may.
    return mapped < 0 && build_id ? debug_file_open_installed(build_id) : mapped;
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

// The C library's compressed DWARF takes longer to open than many a program takes to run, and its
// lines are not where a leak is fixed. `tenure symbolize` reads them.
static bool is_c_runtime(const struct module *module)
{
    return g_str_has_suffix(module->path, "/libc.so.6") || strstr(module->path, "/ld-linux");
}

// A file that is rewritten in place is no longer the module, and its mapping may fault.
static void verify(struct module *module)
{
    int64_t now_us = g_get_monotonic_time();
    struct stat status;
    if (module->file < 0 || now_us - module->verified_us < VERIFY_EVERY_US ||
        fstat(module->file, &status) != 0)
        return;
    module->verified_us = now_us;
    if (status.st_size == module->opened_as.st_size &&
        memcmp(&status.st_mtim, &module->opened_as.st_mtim, sizeof status.st_mtim) == 0)
        return;
    g_autofree char *own = g_strdup_printf("/proc/self/fd/%d", module->file);
    set_file(module, module->build_id ? elf_open_matching(own, module->build_id) : -1);
}

struct symbol_file *module_symbols(struct module *module)
{
    verify(module);
    if (!module->symbols && module->file >= 0) {
        module->symbols = symbol_file_open(fcntl(module->file, F_DUPFD_CLOEXEC, 0), module->path,
                                           !is_c_runtime(module));
        if (!module->symbols)
            set_file(module, -1);
    }
    return module->symbols;
}

static gboolean finish_fetch(void *data)
{
    g_autofree struct fetch *fetch = data;
    struct modules *modules = fetch->module->modules;
    modules->fetches_running--;
    if (fetch->file >= 0) {
        set_file(fetch->module, fetch->file);
        g_ptr_array_add(modules->fetched, fetch->module);
    }
    rounds_request(modules->recorder, 0);
    return G_SOURCE_REMOVE;
}

static void run_fetch(void *data, void *unused G_GNUC_UNUSED)
{
    struct fetch *fetch = data;
    fetch->file = debug_file_fetch(fetch->module->build_id);
    g_idle_add_full(G_PRIORITY_DEFAULT, finish_fetch, fetch, NULL);
}

void module_fetch_debug_file(struct module *module)
{
    struct modules *modules = module->modules;
    if (module->fetch_started || !module->build_id || !debug_file_can_fetch() ||
        is_c_runtime(module) || (module->symbols && symbol_file_has_lines(module->symbols)))
        return;
    module->fetch_started = true;
    if (!modules->fetchers)
        modules->fetchers = g_thread_pool_new(run_fetch, NULL, FETCH_THREADS, false, NULL);
    if (modules->fetches_running++ == 0)
        modules->first_fetch_us = g_get_monotonic_time();
    g_thread_pool_push(modules->fetchers, g_memdup2(&(struct fetch){module}, sizeof(struct fetch)),
                       NULL);
}

bool modules_fetching(const struct modules *modules)
{
    return modules->fetches_running > 0 &&
           g_get_monotonic_time() - modules->first_fetch_us < FETCH_PATIENCE_US;
}

GPtrArray *modules_fetched(struct modules *modules)
{
    return modules->fetched;
}
