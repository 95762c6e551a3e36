// What the model's files share among themselves.
#pragma once

#include "model/history_store.h"
#include "model/model.h"
#include "model/runtime.h"
#include "schema/sql.h"

struct model {
    const struct selection *selection;
    GPtrArray *sources;
    GPtrArray *processes;
    GQueue connected;    // Sources that have their file open, the last used first.
    GStringChunk *texts; // Names that repeat, each kept once.
    GHashTable *frames;  // Of struct frame, likewise.
    GHashTable *modules; // Of struct module, by id.
    struct conclusion *conclusion;
    GHashTable *in_every_worker; // The ids of causes that the replacing of workers hides.
    GPtrArray *retired;          // Arrays that are freed with the conclusion.
    GError *failure;             // For model_check.
};

// One recording.
struct source {
    struct model *model;
    char *path;
    uint64_t device;
    uint64_t inode;
    GArray *pids;                // Those that targets named; zero stands for all.
    struct recording *recording; // NULL while it makes room for others.
    GHashTable *frames;          // By id. It goes with the connection.
    GHashTable *recorders;       // By run: enum recorder_state.
    int64_t probed_at;
    int64_t data_version;
    int64_t moment;        // Zero for the latest.
    GHashTable *processes; // By id, selected or not.
    GPtrArray *in_order;
    guint deleted;         // How many of them the recording had lost, when all were last read.
    unsigned transactions; // How deep source_begin is nested.
    bool moved_on;         // A process caught up by itself, which the next refresh must report.
};

enum recorder_state { RECORDER_UNPROBED, RECORDER_GONE, RECORDER_ALIVE, RECORDER_SILENT };

struct process_private {
    struct source *source;
    int64_t run;
    int64_t activity; // UNKNOWN until asked for.
    bool unborn;      // At the chosen moment.
    uint64_t version; // A digest of all that changes when it moves on.

    // These come and go with the sites.
    GPtrArray *sites; // Hidden ones too, by number.
    GStringChunk *cohorts;
    GPtrArray *diagnoses;
    GArray *stalls;              // Only until the parts are found.
    GArray *writers;             // Of int64_t: the stacks that have written to its sockets.
    GPtrArray *harmless_writers; // Of struct stack.
    struct history_store *history;
    GArray *kept_rows; // Of struct history_row: short histories, unpacked.
    struct timeline *timeline;

    struct shape *shape; // For blame.c.

    int64_t connections;
    bool sees_states; // Of its sockets.
    bool scan_was_asked_for;
    bool is_worker;

    // What its verdicts add up to. These outlast shedding.
    bool hoards; // A site that is too young to judge holds many handles, which no scan sees.
    bool has_findings;
    char *swelling;             // See swelling_describe.
    bool grows[RESOURCE_COUNT]; // By a finding, or with weight.
    char *rising;               // The likeliest line, if what still rises has weight.
    const char *exhausted;      // What it ran out of.
    struct amount lost_once;
    GPtrArray *cut_short; // Ids, as in `in_every_worker`.

    GPtrArray *parts;      // Of struct finding_part.
    GPtrArray *kept_sites; // Their sites, once the process is shed.
};

// source.c
enum { MAX_CONNECTIONS = 32 }; // Each takes up to three descriptors and a page cache.
struct source *source_open(struct model *model, const char *path, GError **error);
void source_free(struct source *source);
// Connects if need be, and starts a read. Pairs may nest. NULL if the file cannot be opened.
struct recording *source_begin(struct source *source, GError **error);
bool source_end(struct source *source, GError **error);
// Where a call that cannot fail leaves its error for model_check.
GError **source_late_error(const struct source *source);
void source_damaged(struct source *source, const char *part);
// Sets `changed` if any process is new or has moved on.
bool source_update(struct source *source, bool force, bool *changed, GError **error);
enum recorder_state source_recorder(struct source *source, int64_t run);

// A column as valid UTF-8; `otherwise` for NULL. The first is for g_free, the second the model's.
char *column_copy(sqlite3_stmt *row, int column, const char *otherwise);
const char *column_shared(struct model *model, sqlite3_stmt *row, int column);
// A count or a time, kept small enough for sums not to overflow. UNKNOWN for NULL.
int64_t column_figure(sqlite3_stmt *row, int column);
// Reads on in a JSON array of counts, however nested. There can be millions of them, too many for
// Jansson. After the last, or at anything else, `*text` becomes NULL.
static inline uint64_t list_next_number(const char **text)
{
    const char *at = *text;
    while (*at == ',' || *at == '[' || *at == ']' || *at == ' ')
        at++;
    const char *start = at;
    uint64_t number = 0;
    for (; *at >= '0' && *at <= '9'; at++)
        number = number * 10 + (*at - '0');
    *text = at > start ? at : NULL;
    return number;
}
// An array that calls `clear` on each item.
GArray *array_new_clearing(size_t item_bytes, void (*clear)(void *item));
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// process_reading.c: each runs between source_begin and source_end.
void processes_read(struct source *source, bool all, bool *changed);
void process_catch_up(struct process *process);
// Moves a running process's tick and limits on, and nothing else. False if it has not moved.
bool process_read_clock(struct process *process);
void process_unload(struct process *process);
void process_free(struct process *process);

// process.c
// For g_free: the name that it was started by, such as redis-server for redis-check-rdb.
char *process_called(const struct process *process);

// site.c
// Whether it holds leases of connections to a peer, which is named by a socket's label.
bool site_leases_from(const struct site *site, const char *peer);

// conclusion.c
void model_drop_conclusion(struct model *model);

// filter.c
void selection_hide_sites(const struct selection *selection, struct process *process);

// suppression.c
// `matches` remembers which suppression each frame matched. Returns an index, or UNKNOWN.
int suppression_find(const GPtrArray *suppressions, const struct site *site, GHashTable *matches);

// doubts.c
GPtrArray *doubts_list(const struct model *model);
const char *doubts_unseen_heap(const struct model *model); // As in struct conclusion.

// swelling.c: for g_free, a sentence on the rise of resident memory that tenure cannot see into, or
// NULL. Needs the samples.
char *swelling_describe(const struct process *process);

// workers.c
// Whether it was forked by another process of its program, and is one of several.
bool process_is_worker(const struct process *process);
// Unloads the workers that must be judged again in the light of their siblings. False if none.
bool workers_recall(struct model *model);

// timeline.c
struct timeline *timeline_of(const struct process *process);
void process_sum_verdicts(struct process *process);
int64_t sample_use(const struct sample *sample, enum resource resource); // Or UNKNOWN.

// samples.c
void samples_extend(struct process *process, struct recording *recording); // Up to its tick.
void limits_forecast(struct process *process);

// scans.c
void scans_read(struct process *process, struct recording *recording);
void walks_read(struct process *process, struct recording *recording); // After scans_read.

// The type of nearly all of their objects, or NULL.
const char *sites_type(const GPtrArray *sites);

// For g_free: a stack that blames the line which adds to the sites' holder. NULL if it is unknown.
struct stack *keeper_stack(const GPtrArray *sites);
void reachability_free(struct reachability *scan);
void losses_add(struct loss_facts *loss, const struct site *site);

// provenance.c
enum provenance site_provenance(const struct site *site, const struct stack *head);

// site_reading.c
int64_t column_count(sqlite3_stmt *row, int column); // As column_figure, but zero for NULL.
struct site *process_site(const struct process *process, int64_t number);

// handles.c
void handles_read(struct process *process);
void handles_diagnose(struct process *process);
GArray *label_counts_new(void);

// last_use.c
// Of struct stack: the writers whose sockets are owed no reply and have none unread.
GPtrArray *harmless_writers(const struct process *process);
// For g_free: the stack that last wrote to a socket, with the blame moved to its culprit.
struct stack *last_use_stack(const struct handle *handle, const GPtrArray *harmless);

// judging.c
// The sum of some sites of one process, ready for the judge.
struct site_sum {
    GArray *history;
    GArray *cohorts;
    struct site_facts facts;
};
struct site_sum sites_sum(struct site *const *sites, size_t count);
void site_sum_clear(struct site_sum *sum);
typedef struct site_sum SiteSum;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SiteSum, site_sum_clear)
struct judgement sites_judge_sum(struct site *const *sites, size_t count);
void sites_judge(struct process *process);
void site_judge_again(struct site *site);
void site_take_verdict(struct site *site, const struct judgement *judgement);
void history_outline(const struct site_past *past, uint32_t now,
                     uint8_t outline[SITE_TREND_POINTS]);

// grouping.c
void parts_find(struct process *process);

// finding_part.c
struct cause {
    GPtrArray *sites;     // Those of the kind that names it.
    GPtrArray *all_sites; // With those of other kinds, and the heap inside its handles.
    const GPtrArray
        *lines; // Of struct line; or NULL, for a pool that only its diagnosis singles out.
    const struct peer *peer;  // That pool.
    void *id;                 // As in `in_every_worker`.
    struct site_facts shared; // What holds for any of its sites that are judged.
    struct growth growth;     // Of the sum of `sites`.
    struct judgement judgement;
    const struct site *witness; // If the judgement is not of that sum, the site that it is of.
};
struct finding_part *part_new(const struct cause *cause);
void part_free(struct finding_part *part);

// stalls.c
void stalls_read(struct process *process, struct recording *recording);
// Whether the waits for this peer, as a socket's label names it, are long polls.
bool stalls_are_polls(const struct process *process, const char *label);
// Whether a cause only piled up behind a peer that does not answer. That finding then lists it.
bool stalls_explain(struct process *process, const struct cause *cause);
void stalls_conclude(struct process *process);

// departure.c
char *finding_departure(const struct finding *finding, const GPtrArray *processes);

// finding.c
GPtrArray *findings_merge(const GPtrArray *processes);
void finding_free(void *item);

// stack.c
enum { WHOLE_STACK = 1024 };
enum { FRAMES_READ = 12 }; // As far beyond the program's innermost frame as the blame can move.
// Reads only as far as the program's innermost frame, which it blames, and `beyond` frames more.
struct stack *stack_read(const struct process *process, int64_t stack, size_t beyond);
GHashTable *frame_set_new(void);

// Frees the sentence.
static inline void say(GStrvBuilder *evidence, char *sentence)
{
    g_strv_builder_add(evidence, sentence);
    g_free(sentence);
}

// blame.c
// Reads at least as far as the blamed frame and `beyond` frames after it.
struct stack *stack_read_head(const struct process *process, int64_t stack, size_t beyond);
// Once the sites are judged, the shape of their stacks moves the blame. It outlasts shedding.
void shape_expect(struct process *process);
void shape_forget(struct process *process);

// module.c
struct module {
    uint64_t id;
    const char *name;
    bool own_code_has_lines; // So what has none was linked in from a static library.
};
const struct module *module_of(struct source *source, const struct frame *frame);

// frame_role.c
// `apps` holds the patterns of --app, or is NULL.
enum frame_role frame_classify(struct frame *frame, const struct module *module,
                               const GPtrArray *apps);
bool is_foreign_source(const char *file);

// identity.c
uint64_t place_id(enum kind kind, const char *acquirer, const struct frame *frame);
// Equal for frames on one source line, or at one address if that is all there is to know.
uint64_t line_id(const struct frame *frame);
