#include "preload/stack/modules.h"

#include "ledger/raw_syscall.h"
#include "preload/base/lock.h"
#include "preload/base/memory.h"
#include "preload/base/process.h"
#include "preload/stack/frames.h"
#include "preload/thread/thread.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>

struct module {
    _Atomic(const struct link_map *) map; // NULL while it is not loaded.
    const void *dynamic;
    _Atomic uint64_t published_in; // A process.image.
    size_t name_offset;            // Where the loader's name for it starts in the path.
    size_t definition_bytes;
    struct ledger_module definition;
};

static struct module *modules[LEDGER_MAX_MODULES];
static _Atomic uint32_t last_module;
static PER_PROCESS lock_word lock;

bool modules_publish(struct thread *thread, uint32_t id)
{
    struct module *module = id <= last_module ? modules[id] : NULL;
    if (!module || module->published_in == process.image)
        return module != NULL;
    struct ledger_module *record = journal_begin(thread, RECORD_MODULE, module->definition_bytes);
    if (!record)
        return false;
    memcpy(&record->bias, &module->definition.bias,
           module->definition_bytes - offsetof(struct ledger_module, bias));
    record->record.id = id;
    journal_publish(&record->record);
    module->published_in = process.image;
    return true;
}

void modules_publish_loaded(struct thread *thread)
{
    for (uint32_t id = 1; id <= last_module; id++)
        if (modules[id]->map)
            modules_publish(thread, id);
}

static bool describes(const struct module *module, const struct image *image)
{
    const struct ledger_module *definition = &module->definition;
    if (definition->start != image->start || definition->end != image->end)
        return false;
    const uint8_t *build_id = (const uint8_t *)"";
    size_t build_id_bytes = image_build_id(image, &build_id);
    return definition->is_program ||
           (strcmp(definition->path + module->name_offset, image->map->l_name) == 0 &&
            definition->build_id_bytes == build_id_bytes &&
            memcmp(definition->build_id, build_id, build_id_bytes) == 0);
}

// The working directory may change before the recorder opens the file. Called with the lock held.
static const char *absolute_path(const struct link_map *map, size_t *name_offset)
{
    static char path[JOURNAL_TEXT_BYTES];
    const char *name = map->l_name;
    long length = 0;
    if (map == image_of_program()) {
        // Under `ld.so PROGRAM` the kernel's executable is the loader.
        if (getauxval(AT_BASE))
            length = raw_syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, sizeof path - 1);
        name = length > 0 ? "" : (const char *)getauxval(AT_EXECFN);
    }
    if (name[0] != '/' && strchr(name, '/')) {
        length = raw_syscall(SYS_getcwd, path, sizeof path - 1);
        if (length > 0)
            path[length - 1] = '/';
    }
    *name_offset = length > 0 ? (size_t)length : 0;
    *(char *)mempcpy(path + *name_offset, name, strnlen(name, sizeof path - 1 - *name_offset)) = 0;
    return path;
}

static uint32_t add(const struct image *image)
{
    size_t name_offset = 0;
    const char *path = absolute_path(image->map, &name_offset);
    size_t path_bytes = strlen(path) + 1;
    uint32_t id = last_module + 1;
    struct module *module =
        id < LEDGER_MAX_MODULES ? memory_take_inherited(sizeof *module + path_bytes) : NULL;
    if (!module)
        return 0;
    module->name_offset = name_offset;
    module->definition_bytes = offsetof(struct ledger_module, path) + path_bytes;
    struct ledger_module *definition = &module->definition;
    definition->bias = image->map->l_addr;
    definition->start = image->start;
    definition->end = image->end;
    definition->is_program = image->map == image_of_program();
    memcpy(definition->path, path, path_bytes);
    const uint8_t *build_id = NULL;
    size_t build_id_bytes = image_build_id(image, &build_id);
    if (build_id_bytes && build_id_bytes <= sizeof definition->build_id) {
        definition->build_id_bytes = (uint8_t)build_id_bytes;
        memcpy(definition->build_id, build_id, build_id_bytes);
    }
    modules[id] = module;
    last_module = id;
    return id;
}

bool modules_is_loaded(uint32_t module)
{
    return modules[module]->map != NULL;
}

const char *modules_file_name(uint32_t module)
{
    const char *path = modules[module]->definition.path;
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static uint32_t find_loaded(const struct link_map *map)
{
    for (uint32_t id = 1; id <= last_module; id++)
        if (load_acquire(&modules[id]->map) == map && modules[id]->dynamic == map->l_ld)
            return id;
    return 0;
}

static uint32_t load(const struct image *image)
{
    uint32_t id = last_module;
    while (id && !describes(modules[id], image))
        id--;
    if (id)
        frames_set_loaded(id, true);
    else if (!(id = add(image)))
        return 0;
    modules[id]->dynamic = image->map->l_ld;
    modules[id]->map = image->map;
    return id;
}

uint32_t modules_find(struct thread *thread, const struct link_map *map)
{
    uint32_t id = find_loaded(map);
    struct image image;
    if (!id && image_open(map, &image) && lock_take(&lock)) {
        id = load(&image);
        lock_drop(&lock);
    }
    return modules_publish(thread, id) ? id : 0;
}

static bool is_still_loaded(const struct module *module, bool loader_is_locked)
{
    struct dl_find_object found;
    struct image image;
    return _dl_find_object((void *)module->dynamic, &found) == 0 &&
           found.dlfo_link_map == module->map &&
           (!loader_is_locked || (image_open(module->map, &image) && describes(module, &image)));
}

void modules_retire_unloaded(bool loader_is_locked)
{
    if (!lock_take(&lock))
        return;
    for (uint32_t id = 1; id <= last_module; id++) {
        if (!modules[id]->map || is_still_loaded(modules[id], loader_is_locked))
            continue;
        modules[id]->map = NULL;
        frames_set_loaded(id, false);
        process_epoch++;
    }
    lock_drop(&lock);
}
