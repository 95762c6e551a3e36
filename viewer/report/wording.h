// Sentences that the report, the summary and other views share. Each returns text for g_free, which
// may hold a monitored program's own.
#pragma once

#include "model/model.h"

// "2 leaks and 1 suspect.", "No leaks found.", "Cannot tell whether anything leaks."
char *wording_verdict(const struct conclusion *conclusion);

// "LEAK: 12,000 statements holding 48 MB, +3,600/h".
char *wording_finding(const struct finding *finding);

// "Acquired at lookup (rows.c:88); release with sqlite3_finalize."
char *wording_place(const struct finding *finding);
// Its line alone, with a neighbouring frame where one line is not enough.
// "12 KB in 300 blocks, +40 KB/h, at put (map.c:8); look again in 3 h".
char *wording_growing(const struct finding *finding);

char *wording_location(const struct finding *finding);

// What to do about handles that are blamed on their last use. NULL for any other finding.
char *wording_pool_remedy(const struct finding *finding);

// "+3,600/h"; empty if it does not grow.
char *wording_growth(enum kind kind, const struct finding_figures *figures);

// "At this rate it reaches its descriptor limit of 1,024 (RLIMIT_NOFILE) in 14 min.", or that a
// limit was reached. NULL if none is in sight, or if the process ended in good order with nothing
// to blame. Needs the samples.
char *wording_outlook(const struct process *process, bool has_findings);

// "612 of 1,024 descriptors", "310 MB of 2.0 GB memory (cgroup)".
char *wording_limit(const struct limit *limit);

// "fd 7, CLOSE_WAIT, 512 B unread, idle 41 s": all that is known of it but its label and age.
char *wording_handle(const struct handle *handle);

// What a chart of one kind is called: "Heap", "Java heap", "Sockets".
char *wording_series(const struct process *process, enum kind kind);
