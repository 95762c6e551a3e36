#include "schema/definition.h"

#include "support/embed.h"

extern const char recording_tables[];
EMBED_TEXT(recording_tables, SQL_FOLDER "/schema.sql");
EMBED_TEXT(recording_views, SQL_FOLDER "/views.sql");

const char *const recording_migrations[RECORDING_VERSION] = {recording_tables};
