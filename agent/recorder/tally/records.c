// The ledger reader's handling of records. Sites and frames are only indexed as they appear, and
// are decoded when somebody needs them.
#include "recorder/tally/reader_private.h"

#include <string.h>

// A private copy of a record, followed by zeros that end any text in it.
union record_copy {
    struct ledger_record record;
    struct ledger_module module;
    struct ledger_frame frame;
    struct ledger_named_frame named_frame;
    struct ledger_site site;
    struct ledger_warning warning;
    struct ledger_exec exec;
    struct ledger_child_ended child_ended;
    struct ledger_closed closed;
    struct ledger_origin origin;
    struct ledger_held held;
    struct ledger_walked walked;
    unsigned char bytes[LEDGER_PAYLOAD_BYTES + sizeof(struct ledger_module) + 8];
};

// Returns the header of the record at `offset` in the ledger, with type 0 if it exceeds `room`.
static struct ledger_record record_header(const struct reader *reader, uint32_t offset, size_t room,
                                          const unsigned char **start)
{
    *start = (const unsigned char *)reader_page(reader, offset / LEDGER_PAGE_BYTES) +
             offset % LEDGER_PAGE_BYTES;
    const struct ledger_record *shared = (const struct ledger_record *)*start;
    struct ledger_record record = {READ_ONCE(shared->type), READ_ONCE(shared->bytes),
                                   READ_ONCE(shared->id)};
    if (record.bytes < sizeof record || record.bytes % 8 || record.bytes > room)
        record.type = 0;
    return record;
}

static void copy_record(union record_copy *copy, const unsigned char *start,
                        struct ledger_record record)
{
    memcpy(copy->bytes, start, record.bytes);
    memset(copy->bytes + record.bytes, 0, sizeof copy->bytes - LEDGER_PAYLOAD_BYTES);
    copy->record = record;
}

static bool index_definition(GArray *offsets, uint32_t id, uint32_t maximum, uint32_t offset)
{
    if (id == 0 || id > maximum)
        return false;
    if (id >= offsets->len)
        g_array_set_size(offsets, id + 1024);
    g_array_index(offsets, uint32_t, id) = offset;
    return true;
}

static bool index_site(struct reader *reader, struct ledger_record record,
                       const unsigned char *start, uint32_t offset)
{
    if (record.bytes < sizeof(struct ledger_site) ||
        !index_definition(reader->site_offsets, record.id, LEDGER_MAX_SITES, offset))
        return false;
    if (record.id >= reader->site_kinds->len)
        g_array_set_size(reader->site_kinds, reader->site_offsets->len);
    uint8_t kind = READ_ONCE(((const struct ledger_site *)start)->kind);
    g_array_index(reader->site_kinds, uint8_t, record.id) = kind < KIND_COUNT ? kind : KIND_NONE;
    return true;
}

static bool visit_module(struct reader *reader, const struct ledger_module *module)
{
    char build_id[sizeof module->build_id * 2 + 1];
    if (module->record.id == 0 || module->record.id > LEDGER_MAX_MODULES ||
        module->build_id_bytes > sizeof module->build_id)
        return false;
    for (size_t i = 0; i < module->build_id_bytes; i++)
        g_snprintf(build_id + 2 * i, 3, "%02x", module->build_id[i]);
    struct module_definition definition = {.id = module->record.id,
                                           .start = module->start,
                                           .end = module->end,
                                           .bias = module->bias,
                                           .is_program = module->is_program,
                                           .build_id = module->build_id_bytes ? build_id : NULL,
                                           .path = module->path};
    reader->visitor->module(reader->context, &definition);
    return true;
}

static bool visit_event(struct reader *reader, const union record_copy *copy)
{
    struct ledger_event event = {.type = copy->record.type};
    switch (copy->record.type) {
    case RECORD_WARNING:
        event.text = copy->warning.text;
        break;
    case RECORD_EXEC:
        event.pid = copy->exec.pid;
        event.failed = copy->exec.failed;
        event.unloaded = copy->exec.unloaded;
        event.text = copy->exec.path;
        break;
    case RECORD_CHILD_ENDED:
        event.pid = copy->child_ended.pid;
        event.status = copy->child_ended.status;
        break;
    case RECORD_HELD:
        event.held = copy->held;
        event.text = (const char *)copy->bytes + sizeof copy->held;
        break;
    case RECORD_WALKED:
        event.walked = copy->walked;
        break;
    case RECORD_ORIGIN:
        event.site = copy->origin.site;
        event.key = copy->origin.key;
        event.text = copy->origin.label;
        break;
    case RECORD_CLOSED:
        event.first = copy->closed.first;
        event.last = copy->closed.last;
        break;
    default:
        return false;
    }
    reader->visitor->event(reader->context, &event);
    return true;
}

static bool take_record(struct reader *reader, enum ledger_page_type type,
                        struct ledger_record record, const unsigned char *start, uint32_t offset)
{
    if (type == PAGE_DEFINITIONS && record.type == RECORD_SITE)
        return index_site(reader, record, start, offset);
    if (type == PAGE_DEFINITIONS &&
        (record.type == RECORD_FRAME || record.type == RECORD_NAMED_FRAME))
        return index_definition(reader->frame_offsets, record.id, LEDGER_MAX_FRAMES, offset);
    union record_copy copy;
    copy_record(&copy, start, record);
    if (type == PAGE_DEFINITIONS)
        return record.type == RECORD_MODULE && visit_module(reader, &copy.module);
    reader_progress(reader, offset / LEDGER_PAGE_BYTES)->has_warning |=
        record.type == RECORD_WARNING;
    return (reader->catching_up && record.type != RECORD_WARNING) || visit_event(reader, &copy);
}

void reader_read_records(struct reader *reader, uint32_t number, enum ledger_page_type type)
{
    uint32_t used = atomic_load_explicit(&reader_page(reader, number)->used, memory_order_acquire);
    uint32_t done = reader_progress(reader, number)->read_bytes;
    if (used > LEDGER_PAYLOAD_BYTES || used % 8 || used < done) {
        reader->damaged = true;
        return;
    }
    reader_progress(reader, number)->read_bytes = used;
    while (done < used) {
        uint32_t offset = number * LEDGER_PAGE_BYTES + LEDGER_PAGE_HEADER_BYTES + done;
        const unsigned char *start = NULL;
        struct ledger_record record = record_header(reader, offset, used - done, &start);
        if (!record.type || !take_record(reader, type, record, start, offset)) {
            reader->damaged = true;
            return;
        }
        done += record.bytes;
    }
}

static uint32_t offset_of(const GArray *offsets, uint32_t id)
{
    return id < offsets->len ? g_array_index(offsets, uint32_t, id) : 0;
}

static uint32_t search_offset(struct reader *reader, const GArray *offsets, uint32_t id)
{
    // It may have been published on a page that had just been passed.
    if (!offset_of(offsets, id) && reader->searches_left > 0) {
        reader_read_definitions(reader);
        reader->searches_left -= !offset_of(offsets, id);
    }
    return offset_of(offsets, id);
}

enum kind reader_site_kind(struct reader *reader, uint32_t id)
{
    enum kind kind = search_offset(reader, reader->site_offsets, id)
                         ? g_array_index(reader->site_kinds, uint8_t, id)
                         : KIND_NONE;
    reader->damaged |= kind == KIND_NONE;
    return kind;
}

// The copy has type 0 if there is no such definition.
static void find_definition(struct reader *reader, const GArray *offsets, uint32_t id,
                            union record_copy *copy)
{
    copy->record.type = 0;
    uint32_t offset = search_offset(reader, offsets, id);
    if (!offset)
        return;
    const unsigned char *start = NULL;
    struct ledger_record record =
        record_header(reader, offset, LEDGER_PAGE_BYTES - offset % LEDGER_PAGE_BYTES, &start);
    if (record.type && record.id == id)
        copy_record(copy, start, record);
}

static bool find_site(struct reader *reader, uint32_t id, union record_copy *copy)
{
    find_definition(reader, reader->site_offsets, id, copy);
    const struct ledger_site *found = &copy->site;
    return copy->record.type == RECORD_SITE && found->kind < KIND_COUNT &&
           offsetof(struct ledger_site, frames) + found->depth * sizeof *found->frames +
                   found->acquirer_bytes <=
               copy->record.bytes;
}

static bool unpack_frames(struct reader *reader, const struct ledger_site *found,
                          struct site_definition *site)
{
    union record_copy earlier;
    uint32_t depth = 0;
    for (uint32_t i = 0; i < found->depth; i++) {
        union ledger_run run = {found->frames[i]};
        uint32_t count = run.units ? run.units * LEDGER_RUN_UNIT : 1;
        if (depth + count > LEDGER_MAX_DEPTH ||
            (run.units &&
             (!find_site(reader, run.site, &earlier) || run.first + count > earlier.site.depth)))
            return false;
        memcpy(site->frames + depth, run.units ? earlier.site.frames + run.first : &run.word,
               count * sizeof run);
        depth += count;
    }
    site->depth = (uint8_t)depth;
    return true;
}

bool reader_site(struct reader *reader, uint32_t id, struct site_definition *site)
{
    union record_copy copy;
    const struct ledger_site *found = &copy.site;
    if (!find_site(reader, id, &copy) || !unpack_frames(reader, found, site)) {
        reader->damaged = true;
        return false;
    }
    site->kind = found->kind;
    site->flags = found->flags;
    site->owner = found->owner;
    site->ageless_count = found->ageless_count;
    site->ageless_bytes = found->ageless_bytes;
    memcpy(site->acquirer, found->frames + found->depth, found->acquirer_bytes);
    site->acquirer[found->acquirer_bytes] = '\0';
    return true;
}

bool reader_frame(struct reader *reader, uint32_t id, struct frame_definition *frame)
{
    union record_copy copy;
    find_definition(reader, reader->frame_offsets, id, &copy);
    if (copy.record.type == RECORD_FRAME && copy.frame.module && !(copy.frame.address >> 63)) {
        frame->module = copy.frame.module;
        frame->address = copy.frame.address;
        return true;
    }
    if (copy.record.type != RECORD_NAMED_FRAME) {
        reader->damaged = true;
        return false;
    }
    frame->module = 0;
    frame->line = copy.named_frame.line;
    memcpy(frame->text, copy.named_frame.text, copy.record.bytes + 3);
    frame->function = frame->text;
    frame->file = strchr(frame->function, '\0') + 1;
    frame->module_name = strchr(frame->file, '\0') + 1;
    return true;
}

uint32_t reader_next_site(const struct reader *reader, uint32_t id)
{
    while (++id < reader->site_offsets->len)
        if (offset_of(reader->site_offsets, id))
            return id;
    return 0;
}

uint32_t reader_next_writer(const struct reader *reader, uint32_t id)
{
    do
        id = reader_next_site(reader, id);
    while (id && g_array_index(reader->site_kinds, uint8_t, id) != KIND_NONE);
    return id;
}
