// flags: -Wl,-Bstatic -lsqlite3 -Wl,-Bdynamic -lm -s
#include <sqlite3.h>

int main(void)
{
    sqlite3 *db = 0;
    return sqlite3_open(":memory:", &db);
}
