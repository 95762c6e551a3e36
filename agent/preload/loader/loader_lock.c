#include "preload/loader/loader_lock.h"

#include "ledger/raw_syscall.h"
#include "preload/loader/image.h"

#include <pthread.h>

static pthread_mutex_t *load_lock;

static bool is_recursive(const pthread_mutex_t *lock)
{
    return lock->__data.__kind == PTHREAD_MUTEX_RECURSIVE;
}

static bool is_held_by(const pthread_mutex_t *lock, long thread)
{
    return lock->__data.__owner == thread && lock->__data.__lock && is_recursive(lock);
}

// In glibc's struct rtld_global, _dl_load_lock comes just before _dl_load_write_lock, which
// dl_iterate_phdr holds. So that is the second of two, and the last that this thread has.
void loader_lock_find(void)
{
    struct image loader;
    const Elf64_Sym *symbol = NULL;
    for (const struct link_map *map = image_of_program(); map && !symbol && !load_lock;
         map = map->l_next)
        if (map->l_addr == _r_debug.r_ldbase && image_open(map, &loader))
            symbol = image_find_symbol(map, "_rtld_global", NULL);
    if (!symbol)
        return;
    long thread = raw_syscall(SYS_gettid);
    char *start = (char *)(loader.map->l_addr + symbol->st_value);
    for (size_t end = symbol->st_size; !load_lock && end >= 2 * sizeof(pthread_mutex_t);
         end -= _Alignof(pthread_mutex_t)) {
        pthread_mutex_t *pair = (pthread_mutex_t *)(start + end) - 2;
        if (is_held_by(&pair[1], thread) && is_recursive(&pair[0]))
            load_lock = pair;
    }
}

// A child that was forked during a dlclose has a free lock, and a list that is not whole.
bool loader_lock_try(void)
{
    return load_lock && !load_lock->__data.__lock && _r_debug.r_state == RT_CONSISTENT &&
           pthread_mutex_trylock(load_lock) == 0;
}

void loader_lock_drop(void)
{
    pthread_mutex_unlock(load_lock);
}
