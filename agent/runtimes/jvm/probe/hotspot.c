#include "runtimes/jvm/probe/hotspot.h"

#include "recorder/probes/probes.h"
#include "recorder/scan/walks.h"
#include "runtimes/jvm/probe/off_heap.h"
#include "support/proc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <jansson.h>
#include <string.h>
#include <sys/stat.h>

// The layout of HotSpot's PerfData, version 2. The program can write anything there.
struct prologue {
    uint8_t magic[4];
    uint8_t little_endian;
    uint8_t major_version;
    uint8_t minor_version;
    uint8_t accessible;
    uint32_t used_bytes;
    uint32_t overflow_bytes;
    int64_t changed_at;
    uint32_t first_entry;
    uint32_t entry_count;
};

struct entry {
    uint32_t bytes;
    uint32_t name_offset;
    uint32_t vector_length;
    char type;
    uint8_t traits[3];
    uint32_t data_offset;
};

enum { MAX_BYTES = 2 << 20 }; // The most that -XX:PerfDataMemorySize allows.

struct hotspot_state {
    int file; // Of the counters, which can still be read when the process has gone. Or -1.
    struct off_heap off_heap;
    int64_t old_pauses;
    bool was_just_collected;
    bool is_roomy;       // The last collection of the old generation left the heap half empty.
    int64_t usual_bytes; // The survivors once it had started up, or when they had last doubled.
    int tries_left;
};

// Each counter is stored under the name of jstat's column for it. Those with one name are added.
static const struct counter {
    const char *column;
    const char *name;
    enum { PLAIN, HEAP_USED, TIME } meaning;
} counters[] = {
    {"S0C", "sun.gc.generation.0.space.1.capacity"},
    {"S1C", "sun.gc.generation.0.space.2.capacity"},
    {"S0U", "sun.gc.generation.0.space.1.used", HEAP_USED},
    {"S1U", "sun.gc.generation.0.space.2.used", HEAP_USED},
    {"EC", "sun.gc.generation.0.space.0.capacity"},
    {"EU", "sun.gc.generation.0.space.0.used", HEAP_USED},
    {"OC", "sun.gc.generation.1.space.0.capacity"},
    {"OU", "sun.gc.generation.1.space.0.used", HEAP_USED},
    {"MC", "sun.gc.metaspace.capacity"},
    {"MU", "sun.gc.metaspace.used"},
    {"CCSC", "sun.gc.compressedclassspace.capacity"},
    {"CCSU", "sun.gc.compressedclassspace.used"},
    {"NGCMN", "sun.gc.generation.0.minCapacity"},
    {"NGCMX", "sun.gc.generation.0.maxCapacity"},
    {"NGC", "sun.gc.generation.0.capacity"},
    {"OGCMN", "sun.gc.generation.1.minCapacity"},
    {"OGCMX", "sun.gc.generation.1.maxCapacity"},
    {"OGC", "sun.gc.generation.1.capacity"},
    {"MCMN", "sun.gc.metaspace.minCapacity"},
    {"MCMX", "sun.gc.metaspace.maxCapacity"},
    {"CCSMN", "sun.gc.compressedclassspace.minCapacity"},
    {"CCSMX", "sun.gc.compressedclassspace.maxCapacity"},
    {"YGC", "sun.gc.collector.0.invocations"},
    {"YGCT", "sun.gc.collector.0.time", TIME},
    {"FGC", "sun.gc.collector.1.invocations"},
    {"FGCT", "sun.gc.collector.1.time", TIME},
    {"CGC", "sun.gc.collector.2.invocations"},
    {"CGCT", "sun.gc.collector.2.time", TIME},
    {"LGCC", "sun.gc.lastCause"},
    {"GCC", "sun.gc.cause"},
    {"Loaded", "java.cls.loadedClasses"},
    {"Loaded", "java.cls.sharedLoadedClasses"},
    {"LoadedBytes", "sun.cls.loadedBytes"},
    {"LoadedBytes", "sun.cls.sharedLoadedBytes"},
    {"Unloaded", "java.cls.unloadedClasses"},
    {"Unloaded", "java.cls.sharedUnloadedClasses"},
    {"UnloadedBytes", "sun.cls.unloadedBytes"},
    {"UnloadedBytes", "sun.cls.sharedUnloadedBytes"},
    {"Time", "sun.cls.time", TIME},
};

// A JVM usually keeps them in a file. With -XX:+PerfDisableSharedMem, they are only in its memory.
static int find_file(const struct process *process, uint64_t address)
{
    g_autofree char *maps = proc_read("/proc/%d/maps", process->pid);
    g_autofree char *start = g_strdup_printf("\n%08" PRIx64 "-", address);
    const char *line = maps ? strstr(maps, start) : NULL;
    if (!line)
        return -1;
    g_autofree char *whole = g_strndup(line + 1, strcspn(line + 1, "\n"));
    const char *name = strchr(whole, '/');
    if (!name || !strstr(name, "/hsperfdata_"))
        return -1;
    g_autofree char *path = g_strdup_printf("/proc/%d/root%s", process->pid, name);
    g_auto(Descriptor) file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat status;
    bool is_it = file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                 status.st_ino == g_ascii_strtoull(proc_skip_fields(whole, 4), NULL, 10);
    return is_it ? g_steal_fd(&file) : -1;
}

// The result is followed by a NUL.
static char *copy_counters(int source, off_t at, struct prologue *prologue)
{
    if (pread(source, prologue, sizeof *prologue, at) != sizeof *prologue ||
        memcmp(prologue->magic, "\xca\xfe\xc0\xc0", sizeof prologue->magic) != 0 ||
        !prologue->little_endian || prologue->major_version != 2 ||
        prologue->used_bytes > MAX_BYTES)
        return NULL;
    g_autofree char *copy = g_malloc0(prologue->used_bytes + 1);
    return pread(source, copy, prologue->used_bytes, at) == prologue->used_bytes
               ? g_steal_pointer(&copy)
               : NULL;
}

static json_t *value_of(const struct entry *entry, const char *start)
{
    const char *data = start + entry->data_offset;
    size_t room = entry->bytes - entry->data_offset;
    int64_t number = 0;
    if (entry->type == 'B') {
        g_autofree char *text = g_utf8_make_valid(data, (gssize)strnlen(data, MIN(room, 80)));
        return json_string(text);
    }
    if (entry->type != 'J' || room < sizeof number)
        return NULL;
    memcpy(&number, data, sizeof number);
    return json_integer(number);
}

// No counter gives Shenandoah's mode, but two hold the JVM's options, cut to a limit.
static bool may_choose_generations(const char *options)
{
    enum { MOST_BYTES = 1024 };
    return strlen(options) >= MOST_BYTES || strstr(options, "ShenandoahGCMode=generational");
}

// An object of the counters that may matter, by their own names.
static json_t *parse(const char *copy, const struct prologue *prologue)
{
    json_t *found = json_object();
    struct entry entry;
    for (uint64_t at = prologue->first_entry; at + sizeof entry <= prologue->used_bytes;
         at += entry.bytes) {
        memcpy(&entry, copy + at, sizeof entry);
        if (entry.bytes < sizeof entry || at + entry.bytes > prologue->used_bytes ||
            entry.name_offset >= entry.bytes || entry.data_offset > entry.bytes)
            break;
        const char *name = copy + at + entry.name_offset;
        if (g_str_has_prefix(name, "sun.gc.") || g_str_has_prefix(name, "sun.os.hrt.") ||
            strstr(name, ".cls.") || g_str_equal(name, "sun.rt.safepointTime"))
            json_object_set_new(found, name, value_of(&entry, copy + at));
        else if (g_str_has_prefix(name, "java.rt.vm") &&
                 may_choose_generations(copy + at + entry.data_offset))
            json_object_set_new(found, "generational", json_true());
    }
    return found;
}

static void take_counters(const json_t *found, json_t *columns, struct limit *heap)
{
    double ticks_per_second = json_number_value(json_object_get(found, "sun.os.hrt.frequency"));
    heap->used = 0;
    for (const struct counter *counter = counters; counter < counters + G_N_ELEMENTS(counters);
         counter++) {
        json_t *value = json_object_get(found, counter->name);
        json_t *earlier = json_object_get(columns, counter->column);
        if (value && counter->meaning == TIME)
            json_object_set_new(columns, counter->column,
                                json_real(json_number_value(value) / ticks_per_second));
        else if (value && earlier)
            json_object_set_new(columns, counter->column,
                                json_integer((json_int_t)((uint64_t)json_integer_value(earlier) +
                                                          (uint64_t)json_integer_value(value))));
        else if (value)
            json_object_set(columns, counter->column, value);
        if (counter->meaning == HEAP_USED)
            heap->used += json_integer_value(value);
    }
    const char *collector = json_string_value(json_object_get(found, "sun.gc.collector.1.name"));
    if (g_strcmp0(collector, "Shenandoah full") != 0)
        return;
    // Its FGC and FGCT take in every phase of every cycle, the concurrent ones too.
    double paused = json_number_value(json_object_get(found, "sun.rt.safepointTime"));
    json_object_set_new(columns, "Paused", json_real(paused / ticks_per_second));
    if (json_object_get(found, "generational"))
        json_object_set_new(columns, "FGC_counts_young", json_true());
}

static void take_exhaustion(const struct process *process, json_t *columns)
{
    const struct ledger_exhaustion *shared = reader_exhaustion(process->reader, RUNTIME_JVM);
    uint32_t count = shared->count;
    if (count == 0)
        return;
    g_autofree char *copy = g_strndup(shared->kind, sizeof shared->kind);
    g_autofree char *kind = g_utf8_make_valid(copy, -1);
    json_object_update_new(columns,
                           json_pack("{sI ss}", "OOM", (json_int_t)count, "OOM_kind", kind));
}

// On a machine that is short of CPU, a brief walk may be over before it has got anywhere.
static bool walk_got_far(const struct process *process)
{
    enum { FAR_BYTES = 8 << 20 };
    const struct walk_state *walk = walks_finished(process);
    uint64_t bytes = 0;
    for (guint i = 0; walk && i < walk->held->len; i++)
        bytes += g_array_index(walk->held, struct held_site, i).figures.bytes;
    return walk && (walk->walked.outcome == WALK_WHOLE || bytes >= FAR_BYTES);
}

static void walk_if_grown(struct process *process, struct hotspot_state *state, int64_t surviving,
                          int64_t heap_bytes)
{
    enum { LEAST_GROWTH_SHARE = 8, MOST_TRIES = 3 };
    if (surviving - state->usual_bytes > MAX(state->usual_bytes, heap_bytes / LEAST_GROWTH_SHARE)) {
        state->usual_bytes = surviving;
        state->tries_left = MOST_TRIES;
    } else if (walk_got_far(process)) {
        state->tries_left = 0;
    }
    if (state->tries_left > 0) {
        state->tries_left--;
        walks_suggest(process, RUNTIME_JVM);
    }
}

// The survivors are those of the observation before, so they are looked at one after a collection.
static void permit_walks(struct process *process, struct hotspot_state *state,
                         const json_t *columns, int64_t heap_bytes)
{
    int64_t surviving = process->sites->totals[KIND_OBJECT].bytes;
    if (process->tick <= 2 * settings_old_after_ticks(process->settings))
        state->usual_bytes = surviving;
    if (state->was_just_collected) {
        state->is_roomy = surviving < heap_bytes / 2;
        walk_if_grown(process, state, surviving, heap_bytes);
    }
    int64_t old_pauses = (uint32_t)json_integer_value(json_object_get(columns, "FGC")) +
                         (uint32_t)json_integer_value(json_object_get(columns, "CGC"));
    state->was_just_collected = old_pauses != state->old_pauses;
    state->old_pauses = old_pauses;
    walks_permit(process, RUNTIME_JVM, state->is_roomy);
}

// Read afresh, as it may exit before its first observation.
bool hotspot_runs_in(const struct process *process)
{
    return (int64_t)reader_runtime(process->reader, RUNTIME_JVM).heap_limit > 0;
}

void hotspot_observe(struct process *process, struct runtime_readings *state)
{
    struct runtime_status jvm = reader_runtime(process->reader, RUNTIME_JVM);
    uint64_t address = jvm.counters;
    struct limit heap = {"-Xmx", -1, (int64_t)jvm.heap_limit};
    struct hotspot_state *own = state->own;
    if (!own) {
        own = state->own = g_new0(struct hotspot_state, 1);
        own->file = address && process_is_running(process) ? find_file(process, address) : -1;
    }
    int file = own->file;

    json_auto_t *columns = json_object();
    struct prologue prologue;
    g_autofree char *copy = file >= 0 ? copy_counters(file, 0, &prologue)
                                      : copy_counters(process->memory, (off_t)address, &prologue);
    if (copy) {
        json_auto_t *found = parse(copy, &prologue);
        take_counters(found, columns, &heap);
    } else if (!address) {
        process_warn(process, false,
                     "HotSpot's counters are not recorded, because it runs with -XX:-UsePerfData");
    }
    take_exhaustion(process, columns);
    if (copy)
        off_heap_weigh(process, &own->off_heap, columns);
    off_heap_set_limits(process, columns);
    if (json_object_size(columns) > 0)
        state->counters = json_dumps(columns, JSON_COMPACT | JSON_REAL_PRECISION(15));
    permit_walks(process, own, columns, heap.maximum);
    process->probes->limits[RESOURCE_OBJECTS] = heap;
}

void hotspot_free(void *own)
{
    g_auto(Descriptor) file = ((struct hotspot_state *)own)->file;
    g_free(own);
}
