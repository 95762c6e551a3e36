// Keeps a list in a global until its input ends, and then frees it.
#include "host.h"

enum { ENTRIES = 100 };

struct entry {
    struct entry *next;
};

static struct entry *journal;

__attribute__((noinline)) static void entry(void)
{
    struct entry *added = calloc(1, sizeof *added);
    added->next = journal;
    journal = added;
}

int main(void)
{
    for (int i = 0; i < ENTRIES; i++)
        entry();
    printf("ready %d\n", getpid());
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    for (struct entry *next = NULL; journal; journal = next) {
        next = journal->next;
        free(journal);
    }
}
