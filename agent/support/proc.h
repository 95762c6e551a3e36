// What /proc and its like say about processes.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <unistd.h>

typedef int Descriptor;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Descriptor, close, -1)

// The contents of the file at a printf-style path, or NULL.
char *proc_read(const char *format, ...) G_GNUC_PRINTF(1, 2);

// The number after `key` where that starts a line of `text`, or -1. `text` may be NULL.
int64_t proc_number(const char *text, const char *key);

// What follows `count` fields that are separated by spaces.
const char *proc_skip_fields(const char *line, unsigned count);

#define PROC_DELETED_MARK " (deleted)"

// For a path as /proc shows it: its length without the mark of a deleted file. Zero if it has no
// such mark, or never was on a disk.
size_t proc_deleted_path_bytes(const char *path);

// Takes a thread's `syscall` file, which may be NULL. False unless the thread sleeps in a system
// call. It allocates nothing.
struct arch_sleep;
bool proc_parse_sleep(const char *text, struct arch_sleep *sleep);

struct proc_stat {
    char name[64];
    char state;
    bool exiting;
    pid_t parent;
    int64_t threads;
    int64_t start_time; // The same from every time namespace.
    int exit_status;    // A zombie's wait status. Zero also if the reader may not see it.
};

// `pid` may also name a thread.
bool proc_stat(pid_t pid, struct proc_stat *stat);

// The pid_t of every process.
GArray *proc_list(void);

// Whether this very process has not ended. A negative `start_time` matches any.
bool proc_alive(pid_t pid, int64_t start_time);

// The number under which /proc lists `pid`, or -1. It differs in a new pid namespace that has not
// mounted its own /proc.
pid_t proc_listed_pid(pid_t pid);

// Tells this boot of this machine from all others. Empty if unknown.
const char *proc_boot_id(void);
