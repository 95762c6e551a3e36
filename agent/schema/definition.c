#include "schema/definition.h"

#include "support/embed.h"

EMBED_TEXT(recording_tables, SQL_FOLDER "/schema.sql");
EMBED_TEXT(recording_views, SQL_FOLDER "/views.sql");
