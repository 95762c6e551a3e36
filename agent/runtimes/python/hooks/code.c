#include "runtimes/python/hooks/code.h"

#include "ledger/ledger.h"
#include "preload/base/memory.h"
#include "preload/stack/frames.h"
#include "runtimes/python/hooks/lines.h"

enum {
    NAME_BYTES = 128,
    FILE_BYTES = 512,
    RECENT_BITS = 13,
    // The tables hold under half of LEDGER_MAX_FRAMES, so generated code leaves room for the rest.
    TABLES = 3,
    FIRST_TABLE_BITS = 12,
    BITS_PER_TABLE = 3,
    MAX_PROBES = 16,
};

// An entry has a frame in these bits, and a hash above them. A forked child keeps them all.
#define FRAME_MASK ((uint64_t)LEDGER_MAX_FRAMES - 1)

_Atomic uint32_t code_generations[1 << CODE_GENERATION_BITS];
static _Atomic uint64_t recent[1 << RECENT_BITS]; // By code object and offset.
static _Atomic(void *) tables[TABLES];            // By name, file and line.
static python_dealloc *real_dealloc;

static void dealloc(void *code)
{
    atomic_thread_fence(memory_order_acquire); // An attach sets this up without the GIL.
    ++*code_generation(code);
    interpreter_notice_end();
    real_dealloc(code);
}

bool code_is_watched(const void *code_type)
{
    return PY_DEALLOC(code_type) == dealloc;
}

void code_watch(void)
{
    // An interpreter that was unloaded may have left its objects unfreed.
    for (size_t i = 0; real_dealloc && i < COUNT_OF(code_generations); i++)
        code_generations[i]++;
    real_dealloc = PY_DEALLOC(python.code_type);
    atomic_thread_fence(memory_order_release);
    PY_DEALLOC(python.code_type) = dealloc;
}

// Python holds each byte of a file's name that is not UTF-8 as a lone surrogate.
static char *put_utf8(char *out, uint32_t point)
{
    if (point < 0x80 || point - 0xdc80 < 0x80) {
        *out = (char)(point ? point : '?');
        return out + 1;
    }
    int more = 1 + (point >= 0x800) + (point >= 0x10000);
    *out++ = (char)(0xff80 >> more | point >> 6 * more);
    while (more-- > 0)
        *out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    return out;
}

// Keeps the end of a text that is too long, since that is what tells files apart.
static void copy_text(const void *text, char *out, size_t room)
{
    enum { COMPACT = 1 << 5, ASCII = 1 << 6 };
    unsigned state = PY_FIELD(uint8_t, text, PY_STR_STATE);
    unsigned width = state >> 2 & 7;
    size_t length = PY_FIELD(size_t, text, PY_OBJECT_SIZE);
    size_t most = (room - 1) / (state & ASCII ? 1 : width < 4 ? width + 1 : 4);
    const char *data = (const char *)text +
                       (state & ASCII ? python.layout.ascii_data : python.layout.compact_data);
    if (!(state & COMPACT)) // An instance of a subclass.
        data = PY_FIELD(const char *, text, python.layout.compact_data);
    for (size_t i = length > most ? length - most : 0; data && i < length; i++)
        out = put_utf8(out, width == 1   ? ((const uint8_t *)data)[i]
                            : width == 2 ? ((const uint16_t *)data)[i]
                                         : ((const uint32_t *)data)[i]);
    *out = '\0';
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    return hash_word((hash ^ hash >> 32) + word);
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    do
        hash = mix(hash, (unsigned char)*text);
    while (*text++);
    return hash;
}

// A script's file is also its module. Threads that race may each add the frame, which is harmless.
static uint32_t intern(const char *name, const char *file, uint32_t line)
{
    static _Atomic uint32_t overflow;
    uint64_t hash = mix(mix_text(mix_text(line, name), file), 0);
    for (int level = 0; level < TABLES; level++) {
        size_t count = 1UL << (FIRST_TABLE_BITS + level * BITS_PER_TABLE);
        _Atomic uint64_t *table = memory_install(&tables[level], count * sizeof *table, true);
        for (size_t probe = 0; table && probe < MAX_PROBES; probe++) {
            _Atomic uint64_t *entry = &table[((hash ^ hash >> 32) + probe) & (count - 1)];
            uint64_t seen = *entry;
            uint32_t frame = seen ? 0 : frames_add_named(name, file, file, line);
            if (frame)
                atomic_compare_exchange_strong(entry, &seen, (hash & ~FRAME_MASK) | frame);
            if (frame || (seen ^ hash) <= FRAME_MASK || !seen)
                return frame ?: seen & FRAME_MASK;
        }
    }
    static const char too_many[] = "<too many Python lines>";
    if (!overflow)
        overflow = frames_add_named("?", too_many, too_many, 0);
    return overflow;
}

static __attribute__((noinline)) uint32_t describe(const void *code, ptrdiff_t offset)
{
    char name[NAME_BYTES];
    char file[FILE_BYTES];
    copy_text(PY_FIELD(void *, code, python.layout.code_name), name, sizeof name);
    copy_text(PY_FIELD(void *, code, python.layout.code_file), file, sizeof file);
    return intern(name, *file ? file : "<unnamed>", lines_find(code, offset));
}

uint32_t code_frame(const void *code, ptrdiff_t offset)
{
    uint64_t hash = mix(mix(code_identity(code), offset), 0);
    _Atomic uint64_t *entry = &recent[(hash ^ hash >> 32) % COUNT_OF(recent)];
    uint64_t seen = load_acquire(entry);
    if ((seen ^ hash) <= FRAME_MASK)
        return seen & FRAME_MASK;
    uint32_t frame = describe(code, offset);
    if (frame)
        store_release(entry, (hash & ~FRAME_MASK) | frame);
    return frame;
}
