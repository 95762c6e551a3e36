// Carries a process's labelled handles across fork. The parent's rows cannot serve, because the
// parent goes on changing them.
#pragma once

struct thread;

// Before the fork, on the forking thread: copies the rows.
void inheritance_prepare(void);

// In the child, while the parent's ledger is still mapped.
void inheritance_receive(struct thread *thread);

// In both.
void inheritance_discard(void);
