// fuzz_recorder ROUNDS: feeds damaged ledgers, blobs and SQL to the recorder's parsers. Its test
// compiles them in under the sanitizers. Each round is seeded with its number.
// flags: -Iagent $(pkg-config --cflags glib-2.0)
#include "host.h"
#include "recorder/tally/handles.h"
#include "recorder/tally/labels.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGES = 8, SITES = 8, ROW_BYTES = 192 };

static GRand *dice;
static struct site_table *sites;
static struct handle_table *handles;
static size_t text_bytes; // Makes every string be read.

static uint32_t roll(uint32_t sides)
{
    return g_rand_int(dice) % sides;
}

static void take_module(void *context G_GNUC_UNUSED, const struct module_definition *module)
{
    text_bytes += strlen(module->path) + (module->build_id ? strlen(module->build_id) : 0);
}

static void take_cell(void *context G_GNUC_UNUSED, const struct cell_change *change)
{
    sites_fold_cell(sites, change);
}

static void take_row(void *context G_GNUC_UNUSED, uint32_t slot, const struct ledger_row *row)
{
    handles_fold_row(handles, slot, row);
}

static void take_event(void *context G_GNUC_UNUSED, const struct ledger_event *event)
{
    text_bytes += event->text ? strlen(event->text) : 0;
    handles_drop_unseen(handles, event->first, event->last);
}

static void *append(struct ledger_page *page, uint16_t type, uint16_t bytes, uint32_t id)
{
    struct ledger_record *record = (struct ledger_record *)(page->payload + page->used);
    memset(record, 0, bytes);
    *record = (struct ledger_record){type, bytes, id};
    page->used += bytes;
    return record;
}

static enum kind kind_of(uint32_t site)
{
    return site % 2 ? KIND_HEAP : site % 4 ? KIND_SOCKET : KIND_STATEMENT;
}

static void define(struct ledger_page *page)
{
    *page = (struct ledger_page){PAGE_OPEN, .type = PAGE_DEFINITIONS};
    ((struct ledger_module *)append(page, RECORD_MODULE, 88, 1))->build_id_bytes = 20;
    ((struct ledger_frame *)append(page, RECORD_FRAME, 24, 2))->module = 1;
    memcpy(((struct ledger_named_frame *)append(page, RECORD_NAMED_FRAME, 24, 3))->text, "f\0g\0h",
           6);
    for (uint32_t id = 1; id <= SITES; id++) {
        struct ledger_site *site = append(page, RECORD_SITE, 48, id);
        site->kind = kind_of(id);
        site->depth = 2;
        site->frames[0] = 2;
        site->frames[1] = 3;
    }
}

static void write_tick(struct ledger_page *pages, uint32_t tick, bool damage)
{
    for (int number = 2; number < PAGES - 2; number++) {
        pages[number] = (struct ledger_page){damage && roll(4) == 0 ? PAGE_OPEN : PAGE_SEALED, 10,
                                             .type = PAGE_CELLS, .tick = tick};
        for (int i = 0; i < 10; i++)
            ((struct ledger_cell *)pages[number].payload)[i] = (struct ledger_cell){
                1 + roll(SITES), roll(tick + 1), roll(99), roll(9), roll(999), roll(9), roll(999)};
    }
    struct ledger_page *events = &pages[PAGES - 2];
    *events = (struct ledger_page){PAGE_SEALED, .type = PAGE_EVENTS};
    for (int type = RECORD_WARNING; type <= RECORD_CLOSED; type++)
        append(events, type, 24, 0);
    struct ledger_page *rows = &pages[PAGES - 1];
    *rows =
        (struct ledger_page){PAGE_OPEN, .changed = 1, .type = PAGE_ROWS, .row_bytes = ROW_BYTES};
    for (size_t i = 0; i < 12; i++) {
        uint32_t site = 2 + 2 * roll(SITES / 2);
        struct ledger_row *row = (struct ledger_row *)(rows->payload + i * ROW_BYTES);
        *row = (struct ledger_row){
            2 * roll(3),    kind_of(site),           roll(16), roll(4), .site = site,
            .key = roll(9), .label_bytes = roll(120)};
        memcpy(row->label, (uint16_t[]){roll(12), roll(3), roll(7), roll(120), roll(12)}, 10);
    }
}

static void scribble(struct ledger_page *pages)
{
    static const uint32_t edges[] = {0, 1, 8, 64, 4032, 4096, 0xffff, 1 << 20, 1U << 31, ~0U};
    for (uint32_t count = roll(24); count > 0; count--) {
        char *place = (char *)&pages[roll(PAGES)] + roll(roll(4) ? 640 : LEDGER_PAGE_BYTES - 4);
        uint32_t value = roll(2) ? edges[roll(G_N_ELEMENTS(edges))] : g_rand_int(dice);
        memcpy(place, &value, 1 + roll(4));
    }
}

static void check_sites(struct reader *reader)
{
    for (guint i = 0; i < sites->all->len; i++) {
        struct site *site = sites->all->pdata[i];
        struct site_definition definition = {0};
        struct frame_definition frame;
        balances_settle(&site->balances, sites->cohorts);
        for (guint j = 0; j < sites->cohorts->len; j++)
            CHECK(g_array_index(sites->cohorts, struct cohort, j).live > 0);
        reader_site(reader, site->id, &definition);
        for (unsigned j = 0; j < definition.depth; j++)
            if (reader_frame(reader, definition.frames[j], &frame) && !frame.module)
                text_bytes += strlen(frame.module_name);
    }
}

// Returns whether the reader noticed any damage.
static bool fuzz_ledger(bool damage)
{
    static const struct reader_visitor visitor = {take_module, take_cell, take_row, take_event};
    int ledger = memfd_create("ledger", MFD_ALLOW_SEALING);
    CHECK(ftruncate(ledger, (off_t)LEDGER_MAX_PAGES * LEDGER_PAGE_BYTES) == 0);
    CHECK(fcntl(ledger, F_ADD_SEALS, F_SEAL_SHRINK) == 0);
    struct ledger_page *pages =
        mmap(NULL, PAGES * sizeof *pages, PROT_READ | PROT_WRITE, MAP_SHARED, ledger, 0);
    struct reader *reader = reader_open(ledger, &visitor, NULL);
    sites = sites_new(reader, 2);
    handles = handles_new(sites, false);
    ((struct ledger_header *)pages)->last_page = PAGES - 1;
    define(&pages[1]);
    for (sites->tick = 1; sites->tick <= 4; sites->tick++) {
        write_tick(pages, sites->tick - 1, damage);
        if (damage)
            scribble(pages);
        reader_observe(reader, sites->tick, sites->tick == 4);
        sites_fold_ageless(sites);
        handles_settle(handles);
        sites_settle(sites, false);
        if (damage)
            scribble(pages);
        check_sites(reader);
    }
    bool noticed = reader_status(reader).damaged;
    handles_free(handles);
    sites_free(sites);
    reader_close(reader);
    munmap(pages, PAGES * sizeof *pages);
    return noticed;
}

static void fuzz_blobs(void)
{
    size_t bytes = roll(64);
    g_autofree uint8_t *blob = g_malloc(bytes);
    for (size_t i = 0; i < bytes; i++)
        blob[i] = roll(4) ? 2 * roll(6) : roll(256);
    g_autoptr(GArray) cohorts = g_array_new(false, false, sizeof(struct cohort));
    g_autoptr(GArray) points = g_array_new(false, false, sizeof(struct history_point));
    g_autoptr(GArray) again = g_array_new(false, false, sizeof(struct history_point));
    g_autoptr(GByteArray) packed = g_byte_array_new();
    struct kind_total totals[KIND_COUNT];
    cohorts_unpack(blob, bytes, cohorts);
    kind_totals_unpack(blob, bytes, totals);
    if (history_points_unpack(blob, bytes, points)) {
        history_points_pack(packed, (struct history_point *)points->data, points->len);
        CHECK(history_points_unpack(packed->data, packed->len, again) && again->len == points->len);
    }
}

static void fuzz_sql(void)
{
    static const char alphabet[] = "'\"`\\$-/*#\n .1eExa[]=(,?:\xff";
    static const enum ledger_label_format dialects[] = {LABEL_SQL, LABEL_SQL_MYSQL,
                                                        LABEL_SQL_SQLITE, LABEL_SQL_POSTGRESQL};
    size_t bytes = roll(24);
    g_autofree char *sql = g_malloc0(bytes + 1);
    for (size_t i = 0; i < bytes; i++)
        sql[i] = alphabet[roll(sizeof alphabet - 1)];
    g_autofree char *clean = sql_without_literals(sql, dialects[roll(G_N_ELEMENTS(dialects))]);
    CHECK(strlen(clean) <= bytes);
    CHECK(strpbrk(sql, "\"`") || !strchr(clean, '\''));
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    long noticed = 0;
    for (long round = strtol(arguments[1], NULL, 10); round > 0; round--) {
        dice = g_rand_new_with_seed(round);
        CHECK(round % 16 || !fuzz_ledger(false));
        noticed += fuzz_ledger(true);
        for (int i = 0; i < 50; i++) {
            fuzz_blobs();
            fuzz_sql();
        }
        g_rand_free(dice);
    }
    CHECK(noticed > 0 && text_bytes > 0);
    puts("ok");
}
