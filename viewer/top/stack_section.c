// A stack, with the lines of source that can be found on this machine.
#include "top/top.h"

#include "text/terminal.h"

#include <string.h>
#include <sys/stat.h>

enum { MAX_SOURCE_BYTES = 4 << 20, MAX_KEPT_FILES = 64, CONTEXT_LINES = 2 };

struct source_file {
    char **lines;
    guint count;
    int64_t changed_at;
};

static void source_file_free(void *item)
{
    g_strfreev(((struct source_file *)item)->lines);
    g_free(item);
}

static const struct source_file *source_file(const char *path)
{
    static GHashTable *kept;
    kept = kept ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, source_file_free);
    struct source_file *file = g_hash_table_lookup(kept, path);
    if (file)
        return file;
    if (g_hash_table_size(kept) >= MAX_KEPT_FILES)
        g_hash_table_remove_all(kept);
    file = g_new0(struct source_file, 1);
    g_hash_table_insert(kept, g_strdup(path), file);
    struct stat status;
    g_autofree char *text = NULL;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
        status.st_size <= MAX_SOURCE_BYTES && g_file_get_contents(path, &text, NULL, NULL)) {
        file->lines = g_strsplit(text, "\n", -1);
        file->count = g_strv_length(file->lines);
        file->changed_at = status.st_mtime * G_USEC_PER_SEC;
    }
    return file;
}

static int draw_source(const struct process *process, const struct frame *frame, int context,
                       struct area area, int row)
{
    const struct source_file *file = frame->file ? source_file(frame->file) : NULL;
    if (!file || frame->line < 1 || (guint)frame->line > file->count)
        return row;
    if (file->changed_at > process->started_at) { // Its lines may have moved.
        struct pen pen = pen_at(area, row);
        if (context)
            pen_say(&pen, INK_FAINT, "      (this file has changed since the process started)");
        return row + (context > 0);
    }
    int last = MIN(frame->line + context, (int)file->count);
    for (int line = MAX(frame->line - context, 1); line <= last; line++) {
        struct pen pen = pen_at(area, row++);
        bool named = line == frame->line;
        pen_say(&pen, INK_FAINT, "  %6d %s ", line, screen_glyph("│", "|"));
        const char *text = file->lines[line - 1];
        for (; *text == ' ' || *text == '\t'; text++)
            pen.x += context ? (*text == '\t' ? 4 : 1) : 0;
        pen_say(&pen, named ? (context ? INK_CAUTION : INK_PLAIN) : INK_FAINT, "%s", text);
    }
    return row;
}

// If room is short, the function's scopes give way, then the file's name. The line stays.
void frame_draw(struct pen *pen, const struct frame *frame, enum ink name_ink, enum ink place_ink)
{
    enum { LEAST_OF_FILE = 6 };
    enum { LEAST_OF_NAME = 16 };
    g_autofree char *place = frame_place(frame);
    int columns = pen->end - pen->x;
    int beside_place = frame->line > 0 ? columns - terminal_text_columns(place) - 1 : columns;
    g_autofree char *name = frame_name_within(frame, MAX(beside_place, LEAST_OF_NAME));
    char *line = frame->line > 0 ? strrchr(place, ':') : NULL;
    int room = pen->end - pen->x - terminal_text_columns(name) - 1;
    if (!line || terminal_text_columns(place) <= room) {
        pen_say_place(pen, name_ink, name, place_ink, line || room >= LEAST_OF_FILE ? place : "");
        return;
    }
    *line++ = '\0';
    room -= (int)strlen(line) + 1;
    g_autofree char *file = terminal_fit(place, room < LEAST_OF_FILE ? 0 : room);
    g_autofree char *shorter = g_strconcat(file, ":", line, NULL);
    pen_say_place(pen, name_ink, name, place_ink, shorter);
}

int stack_section_draw(const struct process *process, const struct stack *stack, struct area area,
                       int row)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        bool own = frame->role == FRAME_PROGRAM;
        bool blamed = i == stack->blamed;
        struct pen pen = pen_at(area, row++);
        pen_say(&pen, INK_ALARM, "%s ", blamed ? screen_glyph("▸", ">") : " ");
        frame_draw(&pen, frame, own || blamed ? INK_STRONG : INK_FAINT,
                   own ? INK_ACCENT : INK_FAINT);
        if (frame->inlined)
            pen_say(&pen, INK_FAINT, " inlined");
        if (own || blamed)
            row = draw_source(process, frame, blamed ? CONTEXT_LINES : 0, area, row);
    }
    if (stack->truncated || stack->depth == 0)
        sheet_paragraph(area, &row, INK_FAINT, "(%s was not recorded)",
                        stack->depth ? "the rest" : "it");
    return row;
}
