// Which file the store writes to. When that is moved, deleted or truncated, the store finishes the
// old one and goes on in a new one of the same name, with the running processes whole in it.
#pragma once

#include "recorder/store/store.h"

// Opens the file at the store's path, and resumes the run there or else starts one.
bool rotation_open(struct store *store, GError **error);

// Lets go of a file that is no longer in its place. Called before each round's transaction.
void rotation_review(struct store *store);

// For the first transaction in a new file, once the processes have their rows: adds their past.
void rotation_carry_over(struct store *store);

// Called after each round's transaction. Keeps the file near enough to the log for a copy to be of
// use, and closes the file before it.
void rotation_settle(struct store *store);
