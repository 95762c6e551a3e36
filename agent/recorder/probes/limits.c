#include "recorder/probes/limits.h"

#include "recorder/probes/ending.h"
#include "recorder/probes/probes.h"
#include "support/proc.h"

#include <string.h>
#include <sys/stat.h>

struct cgroup_files {
    const char *controller; // As /proc/PID/cgroup lists it.
    const char *mount;
    const char *maximum;
    const char *throttle; // Or NULL. Above it the process is slowed to a crawl.
    const char *used;
    const char *events;
    const char *cache[3]; // Keys of memory.stat: what the kernel would reclaim before it kills.
};

static const struct cgroup_files cgroup_versions[] = {
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     NULL,
     "memory.usage_in_bytes",
     "memory.oom_control",
     {"total_active_file ", "total_inactive_file "}},
    {"0::",
     "/sys/fs/cgroup",
     "memory.max",
     "memory.high",
     "memory.current",
     "memory.events",
     {"active_file ", "inactive_file ", "slab_reclaimable "}},
};

struct usage usage_unknown(void)
{
    return (struct usage){{NULL, -1, -1},
                          {NULL, -1, -1},
                          -1,
                          -1,
                          .cpu_us = -1,
                          .oom_kills = {-1, -1},
                          .host_oom_kills = {-1, -1}};
}

void usage_clear(struct usage *usage)
{
    g_clear_pointer(&usage->cgroup, g_free);
    g_clear_pointer(&usage->tasks_cgroup, g_free);
}

static int64_t number_in(const char *folder, const char *file, const char *key)
{
    g_autofree char *text = proc_read("%s/%s", folder, file);
    return proc_number(text, key);
}

// Shortens `folder` to its parent. False at the mount.
static bool go_up(char *folder, const struct cgroup_files *files)
{
    char *slash = strrchr(folder + strlen(files->mount), '/');
    if (slash)
        *slash = '\0';
    return slash != NULL;
}

// NULL if the process is in no group of this version.
static char *cgroup_folder(const char *groups, const struct cgroup_files *files)
{
    const char *path = strstr(groups, files->controller);
    if (!path)
        return NULL;
    path += strlen(files->controller);
    return g_strdup_printf("%s%.*s", files->mount, (int)strcspn(path, "\n"), path);
}

// A container may have its own group mounted as the root, and a leaf may lack the controller.
static void find_cgroup(struct usage *usage, pid_t pid)
{
    g_autofree char *groups = proc_read("/proc/%d/cgroup", pid);
    for (size_t i = 0; groups && i < G_N_ELEMENTS(cgroup_versions); i++) {
        const struct cgroup_files *files = &cgroup_versions[i];
        g_autofree char *folder = cgroup_folder(groups, files);
        if (!folder)
            continue;
        do {
            if (number_in(folder, files->used, "") >= 0) {
                g_free(usage->cgroup);
                usage->cgroup = g_steal_pointer(&folder);
                usage->cgroup_files = files;
                return;
            }
        } while (go_up(folder, files));
    }
}

static void find_tasks_cgroup(struct usage *usage, pid_t pid)
{
    static const struct cgroup_files versions[] = {{":pids:", "/sys/fs/cgroup/pids"},
                                                   {"0::", "/sys/fs/cgroup"}};
    g_autofree char *groups = proc_read("/proc/%d/cgroup", pid);
    int64_t least = INT64_MAX;
    for (size_t i = 0; groups && i < G_N_ELEMENTS(versions); i++) {
        g_autofree char *folder = cgroup_folder(groups, &versions[i]);
        for (bool more = folder; more; more = go_up(folder, &versions[i])) {
            int64_t most = number_in(folder, "pids.max", "");
            if (most > 0 && most < least) {
                least = most;
                g_free(usage->tasks_cgroup);
                usage->tasks_cgroup = g_strdup(folder);
            }
        }
    }
}

static int64_t count_host_oom_kills(void)
{
    return number_in("/proc", "vmstat", "oom_kill ");
}

static int64_t count_oom_kills(const struct usage *usage)
{
    return usage->cgroup ? number_in(usage->cgroup, usage->cgroup_files->events, "oom_kill ")
                         : count_host_oom_kills();
}

void usage_start(struct process *process)
{
    struct usage *usage = &process->probes->usage;
    find_cgroup(usage, process->proc_task);
    usage->oom_kills[0] = usage->oom_kills[1] = count_oom_kills(usage);
    if (process->run->is_standing)
        usage->host_oom_kills[0] = usage->host_oom_kills[1] = count_host_oom_kills();
}

int usage_saw_oom_kill(const struct usage *usage)
{
    int64_t count = count_oom_kills(usage);
    if (count < 0 && usage->host_oom_kills[0] >= 0) // systemd removes an emptied group at once.
        return count_host_oom_kills() > usage->host_oom_kills[0];
    return count < 0 || usage->oom_kills[0] < 0 ? -1 : count > usage->oom_kills[0];
}

void limit_consider(struct limit *nearest, const char *source, int64_t used, int64_t maximum)
{
    if (used >= 0 && maximum > 0 &&
        (!nearest->source || maximum - used < nearest->maximum - nearest->used))
        *nearest = (struct limit){source, used, maximum};
}

static void consider_cgroups(struct limit *nearest, const struct usage *usage, int64_t ram)
{
    const struct cgroup_files *files = usage->cgroup_files;
    g_autofree char *folder = g_strdup(usage->cgroup);
    do {
        int64_t maximum = number_in(folder, files->maximum, "");
        int64_t throttle = files->throttle ? number_in(folder, files->throttle, "") : -1;
        bool is_throttled = throttle > 0 && (maximum <= 0 || throttle < maximum);
        maximum = is_throttled ? throttle : maximum;
        if (maximum <= 0 || maximum >= ram)
            continue;
        g_autofree char *details = proc_read("%s/memory.stat", folder);
        int64_t used = number_in(folder, files->used, "");
        for (size_t i = 0; i < G_N_ELEMENTS(files->cache) && files->cache[i]; i++)
            used -= MAX(proc_number(details, files->cache[i]), 0);
        limit_consider(nearest, is_throttled ? files->throttle : "cgroup", MAX(used, 0), maximum);
    } while (go_up(folder, files));
}

struct limit usage_tasks_in_cgroup(const struct usage *usage)
{
    struct limit limit = {NULL, -1, -1};
    if (usage->tasks_cgroup)
        limit_consider(&limit, "pids.max", number_in(usage->tasks_cgroup, "pids.current", ""),
                       number_in(usage->tasks_cgroup, "pids.max", ""));
    return limit;
}

static int64_t status_bytes(const char *status, const char *key)
{
    int64_t kilobytes = proc_number(status, key);
    return kilobytes < 0 ? -1 : kilobytes * 1024;
}

struct limit usage_shared_memory(const struct usage *usage)
{
    g_autofree char *machine = proc_read("/proc/meminfo");
    int64_t ram = status_bytes(machine, "MemTotal:");
    struct limit nearest = {NULL, -1, -1};
    limit_consider(&nearest, "RAM", ram - MAX(status_bytes(machine, "MemAvailable:"), 0), ram);
    if (usage->cgroup)
        consider_cgroups(&nearest, usage, ram > 0 ? ram : INT64_MAX);
    return nearest;
}

int64_t usage_own_room(void)
{
    struct usage own = usage_unknown();
    find_cgroup(&own, proc_listed_pid(getpid()));
    struct limit nearest = usage_shared_memory(&own);
    usage_clear(&own);
    return nearest.source ? MAX(nearest.maximum - nearest.used, 0) : INT64_MAX;
}

// Since Linux 6.2 the folder's size is the count. Otherwise the last survey's figure must do.
static int64_t count_descriptors(const struct process *process)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", process->proc_task);
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size > 0)
        return status.st_size;
    return g_hash_table_size(process->handles->descriptors) + process->probes->standard_streams;
}

static int64_t cpu_time_us(pid_t pid)
{
    clockid_t clock = 0;
    struct timespec used;
    if (pid <= 0 || clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return -1;
    return used.tv_sec * G_USEC_PER_SEC + used.tv_nsec / 1000;
}

void usage_measure(struct process *process)
{
    struct usage *usage = &process->probes->usage;
    // What is left after a tidy shutdown says less than the last tick did.
    if (probes_at_exit(process) && count_descriptors(process) <= usage->descriptors.used)
        return;
    usage->tick = probes_at_exit(process) ? UINT32_MAX : process->tick;
    if (process->tick == 1) {
        // A process is often moved to its group just after it starts.
        g_autofree char *first = g_strdup(usage->cgroup);
        find_cgroup(usage, process->proc_task);
        if (!probes_at_exit(process))
            find_tasks_cgroup(usage, process->proc_task);
        if (g_strcmp0(first, usage->cgroup) != 0)
            usage_start(process);
    }
    g_autofree char *status = proc_read("/proc/%d/status", process->proc_task);
    g_autofree char *limits = proc_read("/proc/%d/limits", process->proc_task);
    int64_t rss = status_bytes(status, "VmRSS:");
    int64_t ram = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    struct limit memory = {NULL, -1, -1};
    limit_consider(&memory, "RAM", rss, ram);
    limit_consider(&memory, "RLIMIT_AS", status_bytes(status, "VmSize:"),
                   proc_number(limits, "Max address space"));
    limit_consider(&memory, "RLIMIT_DATA", status_bytes(status, "VmData:"),
                   proc_number(limits, "Max data size"));
    if (usage->cgroup)
        consider_cgroups(&memory, usage, ram);
    struct limit descriptors = {NULL, -1, -1};
    limit_consider(&descriptors, "RLIMIT_NOFILE", count_descriptors(process),
                   proc_number(limits, "Max open files"));
    // Descriptors from before the limit was lowered may lie above it, where they use none of it.
    descriptors.used = MIN(descriptors.used, descriptors.maximum);
    int64_t oom_kills = count_oom_kills(usage);
    int64_t host_oom_kills = process->run->is_standing ? count_host_oom_kills() : -1;
    if (!ending_is_far(process)) {
        usage->rss = usage->cpu_us = usage->rss_files = usage->memory.used =
            usage->descriptors.used = usage->threads = -1;
        return;
    }
    process->probes->limits[RESOURCE_MEMORY] = memory;
    process->probes->limits[RESOURCE_DESCRIPTORS] = descriptors;
    usage->memory = memory;
    usage->descriptors = descriptors;
    usage->rss = rss;
    usage->address_space = status_bytes(status, "VmSize:");
    usage->threads = proc_number(status, "Threads:");
    usage->most_tasks = proc_number(status, "Uid:") > 0 ? proc_number(limits, "Max processes") : -1;
    usage->cpu_us = cpu_time_us(process->pid);
    usage->rss_files = status_bytes(status, "RssFile:");
    usage->rss_shared = status_bytes(status, "RssShmem:");
    usage->oom_kills[0] = usage->oom_kills[1];
    usage->oom_kills[1] = oom_kills;
    usage->host_oom_kills[0] = usage->host_oom_kills[1];
    usage->host_oom_kills[1] = host_oom_kills;
}
