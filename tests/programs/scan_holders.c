// Keeps a list and a table until its input ends, and then frees the list. Other pointers lead into
// both by a shorter way than their containers do.
#include "host.h"

enum { ENTRIES = 100 };

struct entry {
    struct entry *next;
    char *text;
};

struct server {
    void *newest_row;
    void ***table;
};

struct entry *cursor;
struct entry *journal;
struct server *server;

#define MAKER(name, bytes)                            \
    __attribute__((noinline)) static void *name(void) \
    {                                                 \
        void *volatile made = calloc(1, bytes);       \
        return made;                                  \
    }
MAKER(entry, sizeof(struct entry))
MAKER(entry_text, 50)
MAKER(new_server, sizeof(struct server))
MAKER(table, sizeof(void *))
MAKER(buckets, ENTRIES * sizeof(void *))
MAKER(row, 24)

int main(void)
{
    server = new_server();
    server->table = table();
    *server->table = buckets();
    for (int i = 0; i < ENTRIES; i++) {
        struct entry *added = entry();
        *added = (struct entry){journal, entry_text()};
        journal = added;
        cursor = i < ENTRIES / 10 ? added : cursor;
        server->newest_row = (*server->table)[i] = row();
    }
    printf("ready %d\n", getpid());
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    for (struct entry *next = NULL; journal; journal = next) {
        next = journal->next;
        free(journal->text);
        free(journal);
    }
}
