// Preloaded with or without the agent. As a process ends, it describes its state in a file in
// $WITNESS_FOLDER, one "topic<TAB>name<TAB>value" a line.
#include "arch/arch.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static char path[PATH_MAX];
static pid_t pid;
static FILE *out;

static void describe_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int number = atoi(entry->d_name);
        struct stat file;
        if (*entry->d_name != '.' && number != dirfd(folder) && number != fileno(out) &&
            fstat(number, &file) == 0)
            fprintf(out, "descriptor\t%d\ttype %o, flags %o and %o\n", number,
                    file.st_mode & S_IFMT, fcntl(number, F_GETFL), fcntl(number, F_GETFD));
    }
}

static void describe_signals(void)
{
    sigset_t blocked;
    sigset_t pending;
    stack_t stack;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    sigaltstack(NULL, &stack);
    fprintf(out, "signal\tstack\t%zu\n", stack.ss_size);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0)
            fprintf(out, "signal\t%d\t%s, flags %x, blocked %d, pending %d\n", number,
                    action.sa_handler == SIG_DFL   ? "default"
                    : action.sa_handler == SIG_IGN ? "ignored"
                                                   : "handled",
                    action.sa_flags & (SA_RESTART | SA_SIGINFO | SA_ONSTACK | SA_NOCLDWAIT),
                    sigismember(&blocked, number), sigismember(&pending, number));
    }
}

static void describe_settings(void)
{
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        getrlimit(resource, &limit);
        fprintf(out, "limit\t%d\t%lu %lu\n", resource, limit.rlim_cur, limit.rlim_max);
    }
    int reaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &reaper);
    fprintf(out, "setting\tall\tumask %o, nice %d, reaper %d, dumpable %d\n", umask(0),
            getpriority(PRIO_PROCESS, 0), reaper, prctl(PR_GET_DUMPABLE));
    for (char **variable = environ; variable && *variable; variable++) {
        int length = (int)strcspn(*variable, "=");
        const char *value = *variable + length;
        fprintf(out, "variable\t%.*s\t%.*s\n", length, *variable, (int)strcspn(value, "\n"), value);
    }
}

static uintptr_t dynamic(const struct link_map *map, long tag)
{
    for (const Elf64_Dyn *entry = map->l_ld; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

// For a hook, dladdr names the library to which it passes the call.
static const char *provider_of(void *address)
{
    struct dl_find_object found;
    Dl_info place;
    if (_dl_find_object(address, &found) != 0)
        return address ? "unknown" : "absent";
    const char *name = found.dlfo_link_map->l_name;
    return strstr(name, "libtenure.so") && dladdr(address, &place) ? place.dli_fname : name;
}

static void describe_bindings(const struct link_map *map, long table_tag, long size_tag)
{
    const Elf64_Rela *table = (const void *)dynamic(map, table_tag);
    const Elf64_Sym *symbols = (const void *)dynamic(map, DT_SYMTAB);
    const char *names = (const char *)dynamic(map, DT_STRTAB);
    size_t count = dynamic(map, size_tag) / sizeof *table;
    for (const Elf64_Rela *slot = table; slot < table + count; slot++) {
        unsigned type = ELF64_R_TYPE(slot->r_info);
        if (type != ARCH_RELOCATION_CALL && type != ARCH_RELOCATION_DATA)
            continue;
        const char *provider = provider_of(*(void **)(map->l_addr + slot->r_offset));
        // A lazy slot that leads into its own object may not have been bound yet.
        bool is_lazy = type == ARCH_RELOCATION_CALL;
        if (!is_lazy || strcmp(provider, map->l_name) != 0)
            fprintf(out, "%s\t%s in %s\t%s\n", is_lazy ? "call" : "binding",
                    names + symbols[ELF64_R_SYM(slot->r_info)].st_name, map->l_name, provider);
    }
}

__attribute__((constructor)) static void begin(void)
{
    pid = getpid();
    snprintf(path, sizeof path, "%s/%s.%d", getenv("WITNESS_FOLDER"), program_invocation_short_name,
             pid);
}

__attribute__((destructor)) static void testify(void)
{
    if (getpid() != pid || !(out = fopen(path, "w")))
        return;
    describe_descriptors();
    describe_signals();
    describe_settings();
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
        fprintf(out, "library\t%s\tloaded\n", map->l_name);
        if (strstr(map->l_name, "libtenure") || strstr(map->l_name, "witness"))
            continue;
        describe_bindings(map, DT_RELA, DT_RELASZ);
        describe_bindings(map, DT_JMPREL, DT_PLTRELSZ);
    }
    fclose(out);
}

void _exit(int status)
{
    testify();
    for (;;)
        syscall(SYS_exit_group, status);
}
