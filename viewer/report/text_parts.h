// The sections of the text report.
#pragma once

#include "report/page.h"
#include "report/report.h"

struct text {
    const struct report_request *request;
    struct page page;
    const GPtrArray *processes;
    bool placed; // Processes differ by host or label, so their titles say which.
};

enum { TEXT_INDENT = 3 };

// How many of `count` things to show, when `usual` is the default for their sort.
guint text_quota(const struct text *text, guint count, guint usual);
void text_more(const struct text *text, int indent, guint count, const char *singular,
               const char *plural);

void text_stack(const struct text *text, const struct stack *stack);
void text_finding(const struct text *text, guint number, const struct finding *finding);

// What else a process holds. Its sites must be loaded.
void text_holdings(const struct text *text, const struct process *process);

// Nothing unless its runtime has series. Its samples must be loaded.
void text_runtime(const struct text *text, const struct process *process);

// The leading sites of all processes, by a ranking other than RANK_LEAK.
bool text_ranking(const struct text *text, GError **error);
