#include "preload/handles/inheritance.h"

#include "ledger/raw_syscall.h"
#include "preload/base/memory.h"
#include "preload/base/pages.h"
#include "preload/handles/track.h"
#include "preload/stack/sites.h"
#include "preload/thread/journal.h"

// Bounds what a fork costs: about 5,000 descriptors. The recorder finds the rest in /proc.
enum { MAX_ESTATE_PAGES = 128 };

struct bequest {
    const struct ledger_site *site;
    uint64_t group;
    struct ledger_row row;
};

struct estate {
    char *start;
    size_t used;
    size_t bytes;
    bool incomplete;
};

static PER_THREAD struct estate estate;

static size_t bequest_bytes(const struct bequest *bequest)
{
    return align_up(sizeof *bequest + bequest->row.label_bytes, sizeof(void *));
}

// Most of the room for an address is unused, and the child would have to touch all of it.
static void trim_address(struct ledger_row *row)
{
    const struct ledger_socket_label *socket = (const void *)row->label;
    if (row->label_format == LABEL_SOCKET && row->label_bytes == sizeof *socket &&
        socket->address_bytes < sizeof socket->address)
        row->label_bytes -= sizeof socket->address - socket->address_bytes;
}

static bool bequeath(const struct handle *handle, void *unused)
{
    (void)unused;
    if (!kind_traits[handle->row->kind % KIND_COUNT].inherited)
        return true;
    estate.incomplete = estate.bytes - estate.used < sizeof(struct bequest) + LEDGER_PAYLOAD_BYTES;
    struct bequest *bequest = (void *)(estate.start + estate.used);
    if (!estate.incomplete && rows_copy(handle, &bequest->row, LEDGER_PAYLOAD_BYTES)) {
        bequest->site = journal_site(bequest->row.site);
        bequest->group = handle->group;
        trim_address(&bequest->row);
        estate.used += bequest_bytes(bequest);
    }
    return !estate.incomplete;
}

void inheritance_prepare(void)
{
    size_t pages = rows_page_count();
    if (pages == 0)
        return;
    // The copy of a row is two words longer than the row.
    pages = pages < MAX_ESTATE_PAGES ? pages + pages / 4 + 2 : MAX_ESTATE_PAGES;
    estate = (struct estate){memory_map(pages * LEDGER_PAGE_BYTES), 0, pages * LEDGER_PAGE_BYTES};
    if (estate.start)
        rows_visit(bequeath, NULL);
}

void inheritance_receive(struct thread *thread)
{
    if (estate.incomplete)
        pages_note_loss(LOSS_INHERITED);
    for (size_t at = 0; at < estate.used;) {
        struct bequest *bequest = (void *)(estate.start + at);
        struct ledger_row *row = &bequest->row;
        uint32_t frames[LEDGER_MAX_DEPTH];
        row->site = sites_intern(thread, sites_key_of(bequest->site, frames));
        row->flags |= ROW_INHERITED;
        track_add_member(thread, (struct handle_name){row->family, row->scope, row->key},
                         bequest->group, row,
                         (struct label){row->label_format, row->label, row->label_bytes});
        at += bequest_bytes(bequest);
    }
}

void inheritance_discard(void)
{
    if (estate.start)
        raw_syscall(SYS_munmap, estate.start, estate.bytes);
    estate = (struct estate){0};
}
