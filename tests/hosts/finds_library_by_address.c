// Asks which file a hooked function is in.
// flags: -lsqlite3
#include <dlfcn.h>
#include <sqlite3.h>
#include <string.h>

#include "host.h"

static void expect(void *function, const char *name, const char *file)
{
    Dl_info place;
    CHECK(dladdr(function, &place) && strstr(place.dli_fname, file));
    CHECK(strstr(place.dli_sname, name) && place.dli_saddr == function);
}

int main(void)
{
    expect(sqlite3_open, "sqlite3_open", "libsqlite3.so");
    expect(malloc, "malloc", "libc.so");
    planted_leak();
    puts("ok");
    return 0;
}
