// The database that the indexer reads: books(id, author, title) and authors(id, name).
// Every function exits with a message if the database fails.
#pragma once

#include <stdbool.h>

enum { TEXT_BYTES = 64 };

struct book {
    int id, author;
    char title[TEXT_BYTES];
};

// Whether the program runs with its faults mended.
extern bool fixed;

void catalogue_open(const char *location);
void catalogue_close(void);

// Reads up to `limit` books whose ids follow `after`, and returns how many there were.
int catalogue_read_books(int after, int limit, struct book *books);

void catalogue_find_author(int id, char name[TEXT_BYTES]);
