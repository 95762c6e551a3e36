#include "model/private.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_INLINED = 64, MAX_DEPTH = WHOLE_STACK };

// Texts are shared, so their addresses stand for them.
static guint frame_hash(const void *item)
{
    const struct frame *frame = item;
    return (guint)id_mix(id_mix(frame->address, (uintptr_t)frame->function), frame->line);
}

static gboolean frames_equal(const void *left, const void *right)
{
    const struct frame *a = left;
    const struct frame *b = right;
    return a->address == b->address && a->function == b->function && a->file == b->file &&
           a->line == b->line && a->module == b->module && a->build_id == b->build_id &&
           a->inlined == b->inlined;
}

GHashTable *frame_set_new(void)
{
    return g_hash_table_new_full(frame_hash, frames_equal, g_free, NULL);
}

static const struct frame *share_frame(struct source *source, const struct frame *frame)
{
    struct model *model = source->model;
    struct frame *shared = g_hash_table_lookup(model->frames, frame);
    if (!shared) {
        const struct module *module = module_of(source, frame);
        shared = g_memdup2(frame, sizeof *frame);
        shared->module_name = module->name;
        shared->role = frame_classify(shared, module, model->selection->apps);
        g_hash_table_add(model->frames, shared);
    }
    return shared;
}

// The frames of one return address, innermost first, ending with NULL.
static const struct frame *const *frames_at(struct source *source, int64_t id)
{
    const struct frame **frames = g_hash_table_lookup(source->frames, GINT_TO_POINTER(id));
    if (frames)
        return frames;
    struct frame found[MAX_INLINED];
    size_t count = 0;
    sqlite3_stmt *row =
        sql_query(source->recording,
                  "SELECT function, file, line, path, build_id, address, mangled FROM frame "
                  "LEFT JOIN module ON module.id = frame.module "
                  "LEFT JOIN symbol ON symbol.frame = frame.id WHERE frame.id = ? ORDER BY depth",
                  sql_int(id));
    while (sql_next(source->recording, row)) {
        count -= count == MAX_INLINED; // The last is the real function, and must stay.
        found[count++] = (struct frame){
            .function = column_shared(source->model, row, 0),
            .mangled = column_shared(source->model, row, 6),
            .file = column_shared(source->model, row, 1),
            .line = sqlite3_column_int(row, 2),
            .module = column_shared(source->model, row, 3),
            .build_id = column_shared(source->model, row, 4),
            .address = sql_column_known(row, 5),
        };
    }
    if (count == 0)
        source_damaged(source, "a stack");
    frames = g_new0(const struct frame *, count + 1);
    for (size_t i = 0; i < count; i++) {
        found[i].inlined = i + 1 < count;
        frames[i] = share_frame(source, &found[i]);
    }
    g_hash_table_insert(source->frames, GINT_TO_POINTER(id), frames);
    return frames;
}

static size_t find_role(const struct stack *stack, enum frame_role role)
{
    size_t index = 0;
    while (index < stack->depth && stack->frames[index]->role != role)
        index++;
    return index;
}

static void find_landmarks(struct stack *stack)
{
    while (stack->first + 1 < stack->depth && stack->frames[stack->first]->role == FRAME_WRAPPER)
        stack->first++;
    size_t own = find_role(stack, FRAME_PROGRAM);
    size_t inmost = MIN(own, find_role(stack, FRAME_LIBRARY));
    stack->inmost = inmost < stack->depth ? inmost : stack->first;
    stack->blamed = own < stack->depth ? own : stack->inmost;
}

static size_t expand(struct source *source, const char *list, size_t beyond,
                     const struct frame *frames[MAX_DEPTH])
{
    size_t depth = 0;
    size_t enough = MAX_DEPTH;
    while (list && depth < enough) {
        const char *rest = list;
        uint32_t id = list_next_number(&list);
        if (!list) {
            if (rest[strspn(rest, "[ ")] != ']')
                source_damaged(source, "a stack");
            break;
        }
        for (const struct frame *const *frame = frames_at(source, id); *frame && depth < MAX_DEPTH;
             frame++) {
            // In a stripped program, only its callee tells _start from the program's own code.
            if (depth > 0 && g_strcmp0(frames[depth - 1]->function, "__libc_start_main") == 0)
                ((struct frame *)*frame)->role = FRAME_SYSTEM;
            frames[depth++] = *frame;
            if ((*frame)->role == FRAME_PROGRAM)
                enough = MIN(enough, depth + beyond);
        }
    }
    return depth;
}

struct stack *stack_read(const struct process *process, int64_t id, size_t beyond)
{
    struct source *source = process->private->source;
    const struct frame *frames[MAX_DEPTH];
    size_t depth = 0;
    bool truncated = false;
    bool by_new = false;
    struct recording *recording = source_begin(source, source_late_error(source));
    if (recording) {
        sqlite3_stmt *row = sql_query(
            recording, "SELECT frames, truncated, by_new FROM stack WHERE id = ?", sql_int(id));
        if (sql_next(recording, row)) {
            depth = expand(source, sql_column_text(row, 0), beyond, frames);
            truncated = sqlite3_column_int(row, 1) || depth == MAX_DEPTH;
            by_new = sqlite3_column_int(row, 2);
            sqlite3_reset(row);
        } else if (id != UNKNOWN) {
            source_damaged(source, "a stack");
        }
        source_end(source, source_late_error(source));
    }
    struct stack *stack = g_malloc(sizeof *stack + depth * sizeof(void *));
    *stack = (struct stack){.truncated = truncated, .by_new = by_new, .depth = depth};
    memcpy(stack->frames, frames, depth * sizeof(void *));
    find_landmarks(stack);
    return stack;
}

struct stack *process_stack(const struct process *process, int64_t stack)
{
    return stack_read_head(process, stack, MAX_DEPTH);
}

struct stack *site_stack(const struct site *site)
{
    return process_stack(site->process, site->stack);
}

void sites_visit(const GPtrArray *sites, site_visitor visit, void *context)
{
    enum { SLICE = 512 };
    struct stack *stacks[SLICE];
    for (guint start = 0; start < sites->len; start += SLICE) {
        struct site *const *slice = (struct site **)sites->pdata + start;
        guint count = MIN(SLICE, sites->len - start);
        bool batched = process_begin_batch(slice[0]->process);
        for (guint i = 0; i < count; i++)
            stacks[i] = site_stack(slice[i]);
        if (batched)
            process_end_batch(slice[0]->process);
        for (guint i = 0; i < count; i++) {
            visit(slice[i], stacks[i], context);
            g_free(stacks[i]);
        }
    }
}

static bool stack_shows(const struct stack *stack, size_t index)
{
    if (index == stack->blamed || index == stack->inmost)
        return true;
    // The program's frames are shown, except nameless ones inside a pool.
    if (stack->frames[index]->role == FRAME_PROGRAM)
        return index + 1 >= stack->blamed || stack->frames[index]->function;
    if (index + 1 == stack->first) // The one that the program called.
        return true;
    if (index < stack->first || stack->frames[index]->role == FRAME_WRAPPER)
        return false;
    bool no_own_frames = stack_blamed(stack)->role != FRAME_PROGRAM;
    return no_own_frames ||
           (index + 1 < stack->depth && stack->frames[index + 1]->role == FRAME_PROGRAM);
}

enum fold *stack_fold(const struct stack *stack)
{
    enum { SHOWN_CALLERS = 8 };
    enum fold *folds = g_new(enum fold, stack->depth);
    size_t own = find_role(stack, FRAME_PROGRAM);
    size_t callers = 0;
    bool under_main = false;
    for (size_t i = 0; i < stack->depth; i++) {
        if (under_main || !stack_shows(stack, i))
            folds[i] = FOLD_HIDDEN;
        else if (i > stack->blamed && ++callers > SHOWN_CALLERS && i != own)
            folds[i] = FOLD_CUT;
        else
            folds[i] = FOLD_SHOWN;
        under_main |= i >= stack->blamed && g_strcmp0(stack->frames[i]->function, "main") == 0;
    }
    return folds;
}
