// Acquires and releases by libc's less usual ways. Each function is named for what it leaves.
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "host.h"

enum { COUNT = 5, BYTES = 1 << 16, FLAGS = MAP_PRIVATE | MAP_ANONYMOUS };

static void *end_at_once(void *unused)
{
    return unused;
}

__attribute__((noipa)) static void no_threads(void)
{
    pthread_attr_t options;
    pthread_attr_init(&options);
    pthread_attr_setdetachstate(&options, PTHREAD_CREATE_DETACHED);
    CHECK(pthread_setattr_default_np(&options) == 0);
    for (pthread_t i = 0, id; i < COUNT; i++)
        CHECK(pthread_create(&id, NULL, end_at_once, NULL) == 0);
    for (struct stat tasks; stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > 3;)
        usleep(1000);
}

__attribute__((noipa)) static void no_mappings(void)
{
    void *start = mmap(NULL, BYTES, PROT_READ, FLAGS, -1, 0);
    long moved = syscall(SYS_mremap, start, BYTES, 4L * BYTES, MREMAP_MAYMOVE);
    CHECK(syscall(SYS_munmap, moved, 4L * BYTES) == 0);
}

__attribute__((noipa)) static void one_mapping(void)
{
    CHECK(syscall(SYS_mmap, 0L, (long)BYTES, PROT_READ, FLAGS, -1L, 0L) != -1);
}

// Opens it twice.
__attribute__((noipa)) static void one_semaphore(int closes)
{
    char name[32];
    snprintf(name, sizeof name, "/rarer-calls-%d", getpid());
    sem_t *semaphore = sem_open(name, O_CREAT | O_EXCL, 0600, 0);
    CHECK(semaphore != SEM_FAILED && sem_open(name, 0) == semaphore && sem_unlink(name) == 0);
    while (closes--)
        CHECK(sem_close(semaphore) == 0);
}

int main(void)
{
    no_threads();
    one_mapping();
    one_semaphore(1);
    one_semaphore(2);
    no_mappings();
    return 0;
}
