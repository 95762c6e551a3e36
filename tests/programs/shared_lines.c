// Leaks through helpers whose names give nothing away, and in functions whose names mislead.
// flags: -O0
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline)) static

static void *volatile kept[8];
static void *volatile dropped;

APART void *fresh_chunk(size_t bytes)
{
    return memset(malloc(bytes), 1, bytes);
}

APART void *grab(size_t bytes)
{
    return fresh_chunk(bytes + 8);
}

APART void load_schema(void)
{
    kept[0] = grab(100);
}
APART void load_synonyms(void)
{
    kept[1] = grab(200);
}
APART void load_stop_words(void)
{
    kept[2] = grab(300);
}
APART void parse_query(void)
{
    dropped = grab(400);
}

APART void preallocate_rows(void)
{
    dropped = malloc(500);
}
APART void getLocalLocation(void)
{
    dropped = malloc(600);
}

// Its callers are many, but the fault is its own.
APART void render(int fails)
{
    char *volatile scratch = malloc(700);
    if (!fails)
        free(scratch);
    scratch = NULL;
}

APART void render_title(void)
{
    render(0);
}
APART void render_body(void)
{
    render(0);
}
APART void render_snippet(void)
{
    render(1);
}

int main(void)
{
    load_schema();
    load_synonyms();
    load_stop_words();
    for (int i = 0; i < 200; i++) {
        parse_query();
        preallocate_rows();
        getLocalLocation();
        render_title();
        render_body();
        render_snippet();
    }
    dropped = NULL;
}
