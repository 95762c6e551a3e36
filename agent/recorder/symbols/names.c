#include "recorder/symbols/names.h"

#include "recorder/symbols/symboliser.h"
#include "support/module_file.h"

#include <assert.h>
#include <string.h>

enum {
    FETCH_THREADS = 2,
    FETCH_PATIENCE_US = 2000000,
    GATHER_US = 100000,         // For further answers to share a commit.
    FORGIVE_US = 300000000,     // After this, a module that the symboliser died on is tried again.
    FAILURES_WITHOUT_LINES = 1, // The symbol table alone may still be sound, and takes less memory.
    FAILURES_WITHOUT_NAMES = 2,
};

struct module_names {
    GQueue waiting[QUESTION_TYPES]; // Of struct lookup. A queued module has some.
    GHashTable *askers;             // The processes that those are for. NULL unless it is queued.
    GPtrArray *frames;
    GHashTable *globals; // Of struct lookup, by address.
    struct lookup linked_in;
    unsigned linked_flags;
    unsigned failures;
    int64_t failed_us;
    const char *trouble; // Why the last spoilt answer was.
    bool fetch_started;
};

struct names {
    struct run *run;
    int64_t (*room)(void);
    struct symboliser *symboliser;
    GQueue queue; // Of modules. The question that is out is about the first.
    bool is_out;
    struct question question;
    int64_t due_since_us;
    GPtrArray *answered;
    bool has_news;

    GThreadPool *fetchers;
    unsigned fetches_running;
    int64_t first_fetch_us;
};

struct fetch {
    struct names *names;
    struct module *module;
    int file;
};

void lookup_clear(struct lookup *lookup)
{
    for (uint32_t i = 0; i < lookup->count; i++) {
        g_clear_pointer(&lookup->symbols[i].function, g_ref_string_release);
        g_clear_pointer(&lookup->symbols[i].mangled, g_ref_string_release);
        g_clear_pointer(&lookup->symbols[i].file, g_ref_string_release);
    }
    g_clear_pointer(&lookup->symbols, g_free);
    lookup->count = 0;
}

static void free_lookup(void *lookup)
{
    lookup_clear(lookup);
    g_free(lookup);
}

void names_forget(struct module *module)
{
    g_autofree struct module_names *own = module->names;
    if (!own)
        return;
    assert(!own->askers);
    g_ptr_array_unref(own->frames);
    g_hash_table_unref(own->globals);
    lookup_clear(&own->linked_in);
}

static struct module_names *names_of(struct module *module)
{
    if (!module->names) {
        module->names = g_new0(struct module_names, 1);
        module->names->frames = g_ptr_array_new();
        module->names->globals =
            g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_lookup);
    }
    return module->names;
}

static void enqueue(struct names *names, struct module *module, enum question_type type,
                    struct lookup *lookup)
{
    struct module_names *own = module->names;
    if (!own->askers) {
        own->askers = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)process_unref, NULL);
        module_hold(module);
        if (names->queue.length == 0)
            names->due_since_us = g_get_monotonic_time();
        g_queue_push_tail(&names->queue, module);
    }
    lookup->state = LOOKUP_ASKED;
    g_queue_push_tail(&own->waiting[type], lookup);
}

static void warn(void *process, void *unused G_GNUC_UNUSED, void *data)
{
    const struct module *module = data;
    g_autofree char *name = g_path_get_basename(module->path);
    process_warn(process, false, NAMING_MISSING "%s are missing, because %s; %s", name,
                 module->names->trouble,
                 module->build_id ? "'tenure symbolize' adds them to its stacks"
                                  : "link it with --build-id, so that they can be added later");
}

static bool want(struct process *process, struct module *module, enum question_type type,
                 struct lookup *lookup)
{
    if (lookup->state == LOOKUP_NEW)
        enqueue(process->run->names, module, type, lookup);
    if (lookup->state == LOOKUP_SPOILT)
        warn(process, NULL, module);
    else if (!lookup_is_done(lookup) && !g_hash_table_contains(module->names->askers, process))
        g_hash_table_add(module->names->askers, process_ref(process));
    return lookup_is_done(lookup);
}

void names_want_frame(struct process *process, struct module *module, struct lookup *lookup)
{
    if (lookup->state == LOOKUP_NEW)
        g_ptr_array_add(names_of(module)->frames, lookup);
    want(process, module, QUESTION_FRAMES, lookup);
}

bool names_global(struct process *process, struct module *module, uint64_t address,
                  const char **name)
{
    struct lookup *lookup = g_hash_table_lookup(names_of(module)->globals, &address);
    if (!lookup) {
        lookup = g_memdup2(&(struct lookup){address}, sizeof *lookup);
        g_hash_table_insert(module->names->globals, &lookup->address, lookup);
    }
    *name = lookup->count ? lookup->symbols->function : NULL;
    return want(process, module, QUESTION_GLOBALS, lookup);
}

bool names_linked_in(struct process *process, unsigned *flags)
{
    struct module_names *own = names_of(process->loaded->program);
    *flags = own->linked_flags;
    if (own->linked_in.state == LOOKUP_SPOILT && process->loaded->program->file >= 0 &&
        g_get_monotonic_time() - own->failed_us > FORGIVE_US)
        own->linked_in.state = LOOKUP_NEW;
    return want(process, process->loaded->program, QUESTION_LINKED_IN, &own->linked_in);
}

static gboolean finish_fetch(void *data)
{
    g_autofree struct fetch *fetch = data;
    struct names *names = fetch->names;
    struct module *module = fetch->module;
    names->fetches_running--;
    if (fetch->file >= 0)
        module_use_download(module, fetch->file);
    for (guint i = 0; fetch->file >= 0 && i < module->names->frames->len; i++)
        enqueue(names, module, QUESTION_FRAMES, module->names->frames->pdata[i]);
    module_release(module);
    run_wake(names->run, 0);
    return G_SOURCE_REMOVE;
}

static void run_fetch(void *data, void *unused G_GNUC_UNUSED)
{
    struct fetch *fetch = data;
    fetch->file = symboliser_fetch(fetch->module->build_id);
    g_idle_add_full(G_PRIORITY_DEFAULT, finish_fetch, fetch, NULL);
}

static void fetch_debug_file(struct names *names, struct module *module)
{
    if (module->names->fetch_started || !module->build_id || !build_id_can_be_fetched())
        return;
    module->names->fetch_started = true;
    if (!names->fetchers)
        names->fetchers = g_thread_pool_new(run_fetch, NULL, FETCH_THREADS, false, NULL);
    if (names->fetches_running++ == 0)
        names->first_fetch_us = g_get_monotonic_time();
    module_hold(module);
    struct fetch fetch = {names, module};
    g_thread_pool_push(names->fetchers, g_memdup2(&fetch, sizeof fetch), NULL);
}

static char *intern(const char *text)
{
    return *text ? g_ref_string_new_intern(text) : NULL;
}

// Returns whether these say more than the names that it had.
static bool take_symbols(struct lookup *lookup, GVariant *list)
{
    size_t count = g_variant_n_children(list);
    struct symbol *symbols = g_new(struct symbol, count);
    for (size_t i = 0; i < count; i++) {
        const char *function = NULL;
        const char *mangled = NULL;
        const char *file = NULL;
        g_variant_get_child(list, i, "(&s&s&si)", &function, &mangled, &file, &symbols[i].line);
        symbols[i].function = intern(function);
        symbols[i].mangled = intern(mangled);
        symbols[i].file = intern(file);
    }
    bool says_more = naming_facts(symbols, count) > naming_facts(lookup->symbols, lookup->count);
    struct lookup fresh = {lookup->address, symbols, count, lookup->state};
    lookup_clear(says_more ? lookup : &fresh);
    if (says_more)
        *lookup = fresh;
    return says_more;
}

// The type of its next question, or QUESTION_TYPES if it has none.
static enum question_type next_type(const struct module_names *own)
{
    enum question_type type = 0;
    while (type < QUESTION_TYPES && own->waiting[type].length == 0)
        type++;
    return type;
}

// Closes the present question. `lists` and `trouble` may be NULL.
static void settle(struct names *names, GVariant *lists, const char *trouble)
{
    struct module *module = g_queue_pop_head(&names->queue);
    struct module_names *own = module->names;
    const struct question *question = &names->question;
    for (uint32_t i = 0; i < question->count; i++) {
        struct lookup *lookup = g_queue_pop_head(&own->waiting[question->type]);
        lookup->state = trouble ? LOOKUP_SPOILT : LOOKUP_ANSWERED;
        g_autoptr(GVariant) list =
            lists && i < g_variant_n_children(lists) ? g_variant_get_child_value(lists, i) : NULL;
        if (list && take_symbols(lookup, list) && question->type == QUESTION_FRAMES)
            g_ptr_array_add(names->answered, lookup);
    }
    if (trouble) {
        own->trouble = trouble;
        g_hash_table_foreach(own->askers, warn, module);
    }
    if (next_type(own) == QUESTION_TYPES) {
        g_clear_pointer(&own->askers, g_hash_table_unref);
        module_release(module);
    } else {
        g_queue_push_tail(&names->queue, module);
    }
    names->has_news = true;
    run_wake(names->run, names->queue.length > 0 ? GATHER_US : 0);
}

// The C library's compressed DWARF takes longer to open than many a program takes to run, and its
// lines are not where a leak is fixed. Nor are an interpreter's. `tenure symbolize` reads them.
static bool wants_lines(const struct names *names, const struct module *module)
{
    return names->question.type == QUESTION_FRAMES && !module->is_interpreter &&
           !g_str_has_suffix(module->path, "/libc.so.6") && !strstr(module->path, "/ld-linux");
}

// What is wrong with an answer, or NULL.
static const char *trouble_with(const struct names *names, const struct module *module,
                                unsigned flags)
{
    if (module->was_overwritten && module->file < 0)
        return "its file was overwritten";
    if (flags & ANSWER_LACKED_ROOM)
        return "there was too little memory to spare for its debug information";
    if (module->names->failures >=
        (wants_lines(names, module) ? FAILURES_WITHOUT_LINES : FAILURES_WITHOUT_NAMES))
        return "tenure-symboliser could not run, ran out of memory or died reading it";
    return NULL;
}

static void take_answer(void *context, GVariant *answer)
{
    struct names *names = context;
    struct module *module = g_queue_peek_head(&names->queue);
    struct module_names *own = module->names;
    names->is_out = false;
    // If the file has changed, the answer may be another file's. It is asked for again.
    bool is_same_file = module_verify(module);
    if (is_same_file && !answer) {
        own->failures++;
        own->failed_us = g_get_monotonic_time();
    } else if (is_same_file) {
        guint32 flags = 0;
        g_autoptr(GVariant) lists = NULL;
        g_variant_get(answer, "(u@aa(sssi))", &flags, &lists);
        if (names->question.type == QUESTION_LINKED_IN)
            own->linked_flags = flags;
        if (names->question.room_bytes >= 0 && !(flags & (ANSWER_HAS_LINES | ANSWER_LACKED_ROOM)))
            fetch_debug_file(names, module);
        settle(names, lists, trouble_with(names, module, flags));
    }
    names_ask(names);
}

static void compose(struct names *names, const struct module *module)
{
    struct question *question = &names->question;
    question->type = next_type(module->names);
    question->count = 0;
    for (const GList *link = module->names->waiting[question->type].head;
         link && question->count < QUESTION_ADDRESSES; link = link->next)
        question->addresses[question->count++] = ((const struct lookup *)link->data)->address;
    // The symboliser shares the program's memory limit, and must not be what gets it killed.
    bool lines = wants_lines(names, module) && module->names->failures < FAILURES_WITHOUT_LINES;
    question->room_bytes = lines ? names->room() / 2 : -1;
    g_strlcpy(question->build_id, module->build_id ?: "", sizeof question->build_id);
    g_strlcpy(question->path, module->path, sizeof question->path);
}

void names_ask(struct names *names)
{
    for (struct module *module; !names->is_out && (module = g_queue_peek_head(&names->queue));) {
        struct module_names *own = module->names;
        if (g_get_monotonic_time() - own->failed_us > FORGIVE_US)
            own->failures = 0;
        module_verify(module);
        compose(names, module);
        names->is_out =
            own->failures < FAILURES_WITHOUT_NAMES && (module->file >= 0 || module->build_id);
        if (names->is_out)
            symboliser_ask(names->symboliser, &names->question, module->file);
        else
            settle(names, NULL, trouble_with(names, module, 0));
    }
}

struct names *names_new(struct run *run, int64_t (*room)(void))
{
    struct names *names = g_new0(struct names, 1);
    names->run = run;
    names->room = room;
    names->symboliser = symboliser_new(take_answer, names);
    names->answered = g_ptr_array_new();
    symboliser_start(names->symboliser);
    return names;
}

void names_end(struct names *names)
{
    symboliser_end(names->symboliser);
}

GPtrArray *names_answered(struct names *names)
{
    return names->answered;
}

bool names_take_news(struct names *names)
{
    bool had_news = names->has_news;
    names->has_news = false;
    return had_news;
}

int64_t names_due_for_us(const struct names *names)
{
    return names->queue.length > 0 || names->has_news ? g_get_monotonic_time() - names->due_since_us
                                                      : -1;
}

void names_visit_askers(const struct names *names, GHFunc visit, void *context)
{
    for (const GList *link = names->queue.head; link; link = link->next)
        g_hash_table_foreach(((struct module *)link->data)->names->askers, visit, context);
}

bool names_fetching(const struct names *names)
{
    return names->fetches_running > 0 &&
           g_get_monotonic_time() - names->first_fetch_us < FETCH_PATIENCE_US;
}
