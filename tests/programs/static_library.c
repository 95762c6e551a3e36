// Loses texts that a statically linked SQLite made.
// flags: -l:libsqlite3.a -lm
#include <sqlite3.h>

__attribute__((noinline)) static void look_up(sqlite3 *database)
{
    char *volatile text = sqlite3_mprintf("%s %q", "SELECT", "it's");
    text = (char *)database;
    (void)text;
}

int main(void)
{
    sqlite3 *database = 0;
    sqlite3_open(":memory:", &database);
    for (int i = 0; i < 200; i++)
        look_up(database);
    return sqlite3_close(database);
}
