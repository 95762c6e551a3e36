// Chooses the frame that names a site.
//
// The innermost line of the program often serves the whole program: a wrapper around malloc, a
// pool, a string or a container. Such a line is known by its place in the stacks of a process. Many
// functions acquire through it, most of them come to no harm, and it does little else. The blame
// passes over it, to where the leaking stacks part from the sound ones.
#include "model/private.h"

enum {
    MOST_SITES_READ = 20000, // A widely shared frame shows in any sample of this size.
    FEWEST_SOUND_CALLERS = 2,
    MANY_CALLERS = 5,
    MOST_INSIDES = 3, // The frames that a shared function may have to itself, beneath it.
    DEEP_IN_LIBRARY = 16,
    FEWEST_LAUNCHED = 100,
};

// A line or a function, as the sites of the heap use it.
struct place {
    uint32_t ways;    // Of a function: the paths from it to the allocator.
    uint32_t callers; // Of a line, like all below: the functions that reach it.
    uint32_t faulty;  // Those with a site at fault.
    uint32_t keepers; // The others, if what they got outlived the call.
    uint32_t served;  // Those with a sound site, whatever else they have.
    int64_t block_bytes;
    bool sizes_differ;
    bool serves_sound; // Some site that comes this way is not at fault.
    bool serves_lost;
};

// What is known of one function's use of one line.
enum { USE_SERVED = 1, USE_FAULTY = 2, USE_KEEPS = 4 };

// What has been counted so far, by id.
struct lesson {
    GHashTable *ways;
    GHashTable *uses; // To their USE_ flags.
};

struct shape {
    GHashTable *places;
    const struct frame *launcher; // The call that sets going a library which does all the work.
};

static uint64_t function_id(const struct frame *frame)
{
    uint64_t module = id_mix(0, (uintptr_t)frame->module);
    return frame->function ? id_mix(module, (uintptr_t)frame->function) : line_id(frame);
}

static uint64_t line_key(const struct frame *frame)
{
    return id_mix(id_mix(0, line_id(frame)), function_id(frame));
}

static uint64_t function_key(const struct frame *frame)
{
    return ~function_id(frame);
}

static struct place *ensure_place(struct shape *shape, uint64_t id)
{
    struct place *place = g_hash_table_lookup(shape->places, GSIZE_TO_POINTER(id));
    if (!place)
        g_hash_table_insert(shape->places, GSIZE_TO_POINTER(id), place = g_new0(struct place, 1));
    return place;
}

// The next frame outwards that could take the blame from frame `index`; else the stack's depth.
static size_t next_candidate(const struct stack *stack, size_t index)
{
    enum frame_role role = stack->frames[index]->role;
    for (index++; index < stack->depth; index++)
        if (stack->frames[index]->role != FRAME_WRAPPER &&
            stack->frames[index]->role != FRAME_SYSTEM)
            return stack->frames[index]->role == role ? index : stack->depth;
    return stack->depth;
}

static bool is_at_fault(const struct site *site)
{
    return site->verdict >= VERDICT_GROWING || site->cut_short || site->trickle ||
           (site->scan && site->scan->lost > 0);
}

static void count_use(struct place *line, unsigned use, int sign)
{
    line->callers += sign * (use != 0);
    line->served += sign * ((use & USE_SERVED) != 0);
    line->faulty += sign * ((use & USE_FAULTY) != 0);
    line->keepers += sign * ((use & (USE_KEEPS | USE_FAULTY)) == USE_KEEPS);
}

static void note_site(struct shape *shape, const struct lesson *lesson, const struct site *site,
                      const struct stack *stack)
{
    int64_t block_bytes = site->acquired > 0 ? site->acquired_bytes / site->acquired : 0;
    bool keeps = site->old > 0 || (site->live > 0 && site->process->final);
    unsigned use = (is_at_fault(site) ? USE_FAULTY : USE_SERVED) | (keeps ? USE_KEEPS : 0);
    uint64_t way = 0;
    for (size_t at = stack->blamed, next; at < stack->depth; at = next) {
        const struct frame *frame = stack->frames[at];
        uint64_t key = line_key(frame);
        struct place *line = ensure_place(shape, key);
        line->sizes_differ |= line->block_bytes && block_bytes && line->block_bytes != block_bytes;
        line->block_bytes = block_bytes ?: line->block_bytes;

        line->serves_sound |= (use & USE_SERVED) != 0;
        line->serves_lost |= site->scan && site->scan->lost > 0;

        way = id_mix(way, ~key);
        if (g_hash_table_add(lesson->ways, GSIZE_TO_POINTER(way)))
            ensure_place(shape, function_key(frame))->ways++;

        next = next_candidate(stack, at);
        if (next == stack->depth || function_id(stack->frames[next]) == function_id(frame))
            continue;
        void *use_id = GSIZE_TO_POINTER(id_mix(key, function_id(stack->frames[next])));
        unsigned before = GPOINTER_TO_UINT(g_hash_table_lookup(lesson->uses, use_id));
        if ((before | use) == before)
            continue;
        g_hash_table_insert(lesson->uses, use_id, GUINT_TO_POINTER(before | use));
        count_use(line, before, -1);
        count_use(line, before | use, 1);
    }
}

static void learn(const struct process *process)
{
    struct shape *shape = process->private->shape;
    const GPtrArray *sites = process->private->sites;
    g_autoptr(GHashTable) ways = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) uses = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) sound_sites = g_hash_table_new(NULL, NULL); // By the program's frame.
    g_autoptr(GHashTable) at_fault = g_hash_table_new(NULL, NULL);
    guint stride = sites->len / MOST_SITES_READ + 1;
    guint launched = 0;
    guint most = 0;
    for (guint i = 0; i < sites->len; i += stride) {
        const struct site *site = sites->pdata[i];
        g_autofree struct stack *stack = stack_read(process, site->stack, FRAMES_READ);
        if (stack->depth == 0 || site->origin != ORIGIN_SEEN)
            continue;
        if (site->kind == KIND_HEAP)
            note_site(shape, &(struct lesson){ways, uses}, site, stack);
        if (site->verdict >= VERDICT_GROWING && stack->blamed <= stack->inmost + DEEP_IN_LIBRARY)
            g_hash_table_add(at_fault, (void *)stack_blamed(stack));
        if (stack->blamed > stack->inmost && site->verdict < VERDICT_SUSPECT) {
            void *own = (void *)stack_blamed(stack);
            guint count = GPOINTER_TO_UINT(g_hash_table_lookup(sound_sites, own)) + 1;
            g_hash_table_insert(sound_sites, own, GUINT_TO_POINTER(count));
            shape->launcher = count > most ? own : shape->launcher;
            most = MAX(most, count);
            launched++;
        }
    }
    // A call that leaks what it directly returns is an ordinary one, however much it sets up.
    if (most < FEWEST_LAUNCHED || most * 2 < launched ||
        g_hash_table_contains(at_fault, shape->launcher))
        shape->launcher = NULL;
}

void shape_expect(struct process *process)
{
    shape_forget(process);
    process->private->shape = g_new0(struct shape, 1);
}

void shape_forget(struct process *process)
{
    if (process->private->shape)
        g_clear_pointer(&process->private->shape->places, g_hash_table_unref);
    g_clear_pointer(&process->private->shape, g_free);
}

// It is learnt on first use, since no stack of most processes is ever shown.
static const struct shape *shape_of(const struct process *process)
{
    struct shape *shape = process->private->shape;
    if (shape && !shape->places && process->private->sites) {
        shape->places = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        bool batched = process_begin_batch(process);
        learn(process);
        if (batched)
            process_end_batch(process);
    }
    return shape && shape->places ? shape : NULL;
}

static const struct place *place_of(const struct shape *shape, uint64_t id)
{
    static const struct place unknown;
    return g_hash_table_lookup(shape->places, GSIZE_TO_POINTER(id)) ?: &unknown;
}

static uint32_t ways_of(const struct shape *shape, const struct frame *frame)
{
    return place_of(shape, function_key(frame))->ways;
}

// The callers of a pool may be wrappers themselves, which all serve both sound and leaking code.
static bool is_widely_shared(const struct place *line)
{
    return line->callers - line->faulty >= MANY_CALLERS ||
           (line->served >= MANY_CALLERS && line->sizes_differ);
}

// A function that leaks a buffer of its own on some path also has sound callers. But they keep
// nothing, and do not choose the size. One that leaks for most callers is itself at fault.
static bool is_shared(const struct place *line, uint32_t ways)
{
    uint32_t sound = line->callers - line->faulty;
    return line->callers > MAX(ways, FEWEST_SOUND_CALLERS) &&
           (is_widely_shared(line) || (sound >= MAX(line->faulty, FEWEST_SOUND_CALLERS) &&
                                       (line->keepers > 0 || line->sizes_differ)));
}

// The shared frame at `at`, or the one that frame `at` is a private helper of. Else the stack's
// depth.
static size_t find_shared(const struct shape *shape, const struct stack *stack, size_t at)
{
    // If one of a constructor's several pieces is lost, its destructor may have forgotten it.
    bool lost_piece = false;
    for (int insides = 0; insides <= MOST_INSIDES && at < stack->depth; insides++) {
        const struct place *line = place_of(shape, line_key(stack->frames[at]));
        uint32_t ways = ways_of(shape, stack->frames[at]);
        if (!line->serves_sound)
            break;
        lost_piece |= line->serves_lost && ways > 1;
        bool plain = !lost_piece &&
                     (insides == 0 || (insides == 1 && line->keepers >= FEWEST_SOUND_CALLERS));
        if (is_shared(line, ways) && (plain || is_widely_shared(line)))
            return at;
        at = next_candidate(stack, at);
    }
    return stack->depth;
}

static void blame_by_shape(struct stack *stack, const struct process *process)
{
    const struct shape *shape = stack->depth ? shape_of(process) : NULL;
    if (!shape)
        return;
    // Java libraries are deep by habit, and always act for their caller.
    if (stack_blamed(stack) == shape->launcher && shape->launcher->address != UNKNOWN &&
        stack->blamed > stack->inmost + DEEP_IN_LIBRARY) {
        stack->blamed = stack->inmost;
        return;
    }
    for (size_t end = MIN(stack->depth, stack->blamed + FRAMES_READ);;) {
        size_t shared = find_shared(shape, stack, stack->blamed);
        size_t caller = shared < end ? next_candidate(stack, shared) : end;
        if (caller >= end)
            return;
        stack->blamed = caller;
    }
}

struct stack *stack_read_head(const struct process *process, int64_t id, size_t beyond)
{
    struct stack *stack = stack_read(process, id, beyond + FRAMES_READ);
    blame_by_shape(stack, process);
    return stack;
}

static size_t find_function(const struct stack *stack, const struct frame *frame)
{
    size_t index = stack->first;
    while (index < stack->depth && function_id(stack->frames[index]) != function_id(frame))
        index++;
    return index;
}

// In a stripped program, the nearest exported function says more than an address does.
static struct stack *named_stack(const struct site *site)
{
    struct stack *stack = site_stack(site);
    // A script cannot lose a block, so the native library that it called is at fault.
    const struct frame *inmost = stack->depth ? stack->frames[stack->inmost] : NULL;
    if (inmost && inmost->address != UNKNOWN && inmost->line > 0 &&
        stack_blamed(stack)->address == UNKNOWN && site_lost(site) > 0 &&
        reason_is_loss(site->reason))
        stack->blamed = stack->inmost;
    size_t end = MIN(stack->depth, stack->blamed + FRAMES_READ);
    size_t at = stack->blamed;
    while (at < end && !stack->frames[at]->function)
        at = next_candidate(stack, at);
    if (at < end && !g_str_equal(stack->frames[at]->function, "main"))
        stack->blamed = at;
    return stack;
}

// Of the functions that the stacks blame, the innermost that most of the others pass through: the
// one that builds the structure, rather than those that make its pieces. Failing that, the first.
static guint find_builder(const GPtrArray *stacks)
{
    const struct stack *first = stacks->pdata[0];
    guint builder = 0;
    size_t nearest = first->depth;
    for (guint i = 0; i < stacks->len; i++) {
        const struct frame *blamed = stack_blamed(stacks->pdata[i]);
        if (!blamed || !blamed->function || blamed->role != stack_blamed(first)->role ||
            g_str_equal(blamed->function, "main"))
            continue;
        size_t distance = find_function(first, blamed);
        guint through = 0;
        for (guint j = 0; distance < nearest && j < stacks->len; j++) {
            const struct stack *other = stacks->pdata[j];
            through += find_function(other, blamed) < other->depth;
        }
        if (through * 2 > stacks->len) {
            builder = i;
            nearest = distance;
        }
    }
    return builder;
}

// Whether the stacks come by every way that a function acquires, so that all it makes is leaked.
static bool cover_function(const struct shape *shape, const GPtrArray *stacks,
                           const struct frame *frame)
{
    g_autoptr(GHashTable) ways = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < stacks->len; i++) {
        const struct stack *stack = stacks->pdata[i];
        size_t index = find_function(stack, frame);
        uint64_t way = 0;
        for (size_t at = stack->inmost; at <= index && index < stack->depth; at++)
            way = id_mix(way, line_id(stack->frames[at]));
        if (way)
            g_hash_table_add(ways, GSIZE_TO_POINTER(way));
    }
    return g_hash_table_size(ways) >= ways_of(shape, frame);
}

// The only caller that leaks what the blamed function makes, if others keep it and come to no harm.
// Otherwise the blamed frame.
static size_t find_parting(const struct shape *shape, const GPtrArray *stacks)
{
    const struct stack *stack = stacks->pdata[0];
    const struct place *line = place_of(shape, line_key(stack_blamed(stack)));
    size_t caller = next_candidate(stack, stack->blamed);
    bool parts = line->faulty == 1 && line->keepers >= FEWEST_SOUND_CALLERS &&
                 cover_function(shape, stacks, stack_blamed(stack));
    return parts && caller < stack->depth ? caller : stack->blamed;
}

struct stack *stack_blame_among(const GPtrArray *sites)
{
    enum { MOST_COMPARED = 64 };
    const struct site *first = sites->pdata[0];
    const struct shape *shape = shape_of(first->process);
    g_autoptr(GPtrArray) stacks = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(stacks, named_stack(first));
    if (!shape || first->kind != KIND_HEAP || !stack_blamed(stacks->pdata[0]))
        return g_ptr_array_steal_index(stacks, 0);
    for (guint i = 1; i < MIN(sites->len, MOST_COMPARED); i++)
        if (((struct site *)sites->pdata[i])->kind == first->kind)
            g_ptr_array_add(stacks, named_stack(sites->pdata[i]));
    const struct frame *builder = stack_blamed(stacks->pdata[find_builder(stacks)]);
    struct stack *stack = stacks->pdata[0];
    if (function_id(builder) != function_id(stack_blamed(stack)))
        stack->blamed = find_function(stack, builder);
    stack->blamed = find_parting(shape, stacks);
    return g_ptr_array_steal_index(stacks, 0);
}
