#include "schema/definition.h"

#define EMBED_TEXT(name, file)                                                        \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" \
            ".incbin \"" SQL_FOLDER "/" file "\"\n.byte 0\n.popsection")

extern const char recording_tables[];
EMBED_TEXT(recording_tables, "schema.sql");
EMBED_TEXT(recording_views, "views.sql");

const char *const recording_migrations[RECORDING_VERSION] = {recording_tables};
