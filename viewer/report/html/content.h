// What the HTML report says, as JSON for the page's scripts: members of the JSON report's objects,
// and beside them the sentences and charts that only a person needs. Every list and every text in
// it has a cap, so the file's size does not follow the recording's.
#pragma once

#include "model/call_tree.h"
#include "report/json_values.h"
#include "report/report.h"

struct content {
    const struct report_request *request;
    const struct conclusion *conclusion;
    bool placed;              // Titles say which host or recording a process is from.
    json_t *frames;           // [name, place, is the program's own], which stacks refer to.
    GHashTable *frame_places; // By frame: one more than its index there.
};

json_t *content_of_report(const struct report_request *request, GError **error);

// values.c. Each returns a new reference.

// A text as a terminal would show it, cut if it is very long; null for NULL. The second takes it.
json_t *content_text(const char *text);
json_t *content_take(char *text);

enum { CONTENT_MAX_FINDINGS = 50 };

// A member of one of the JSON report's objects that the page uses. A table of them ends with {0}.
struct member {
    const char *name;
    size_t most_items; // Of each list in it.
};

// Takes both objects, and returns `own` with those `members` of `reported` that are not null.
json_t *content_extend(json_t *reported, const struct member *members, json_t *own);

// Takes `value`. Its texts become as content_text's, and its lists are cut.
json_t *content_bounded(json_t *value, size_t most_items);

json_t *content_stack(struct content *content, const struct stack *stack);
json_t *content_handles(const GPtrArray *handles, guint most);

// Takes `points`, of struct generations. Null if nothing was ever held.
json_t *content_series(const struct process *process, enum kind kind, GArray *points);

// sites.c: appends about `quota` of a process's sites, the first by each ranking.
void content_add_sites(struct content *content, json_t *rows, const struct process *process,
                       guint process_index, guint quota);

// flames.c: one call tree of all processes, weighed in several ways.
struct flames *flames_new(const struct report_request *request);
void flames_add(struct flames *flames, const struct process *process);
json_t *flames_finish(struct flames *flames); // Frees it.
