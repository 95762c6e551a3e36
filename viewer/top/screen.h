// The terminal. All text goes through here, and so is made safe, cut to its room and, without
// UTF-8, turned into ASCII.
#pragma once

#include <glib.h>
#include <stdbool.h>

enum ink {
    INK_PLAIN,
    INK_STRONG,
    INK_FAINT,
    INK_DIM, // For shapes, not text.
    INK_ALARM,
    INK_CAUTION,
    INK_GOOD,
    INK_ACCENT,
    INK_BAR,
    INK_BAR_ALARM,
    INK_BAR_CAUTION,
    INK_BAR_GOOD,
    INK_HEADING,
    INK_SELECTED,
    INK_OLD, // These three are in the order of enum generation.
    INK_SURVIVOR,
    INK_EDEN,
    INK_OLD_ON_SURVIVOR,
    INK_OLD_ON_EDEN,
    INK_SURVIVOR_ON_EDEN,
    INK_COUNT
};

// A key is a character, or one of these.
enum key {
    PRESS_NONE = -1,
    PRESS_ESCAPE = 0x1b,
    PRESS_UP = 0x110000,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_BACKSPACE,
    PRESS_BACK_TAB,
    PRESS_OTHER,
};

struct area {
    int y;
    int x;
    int rows;
    int columns;
};

// Where the next text on a line goes, and the column at which the line ends.
struct pen {
    int y;
    int x;
    int end;
};

// Fails, without touching the terminal, unless it can show a full screen.
bool screen_check(GError **error);

// The terminal is restored by screen_close, and also by a fatal signal.
bool screen_open(GError **error);
void screen_close(void);
void screen_resize(void);
void screen_repaint(void);
int screen_key(void);

bool screen_has_colour(void);
const char *screen_glyph(const char *unicode, const char *ascii);

// Starts a frame, and returns the whole screen.
struct area screen_begin(void);
void screen_end(void);

// Until the next frame or call, only these rows can be drawn on.
void screen_clip(int y, int rows);

struct pen pen_at(struct area area, int row);
void pen_fill(struct pen pen, enum ink ink);
void pen_say(struct pen *pen, enum ink ink, const char *format, ...) G_GNUC_PRINTF(3, 4);

// The same against the line's end, which moves left.
void pen_say_right(struct pen *pen, enum ink ink, const char *format, ...) G_GNUC_PRINTF(3, 4);

// A name and then its place. If there is no room for both, the name gives way.
void pen_say_place(struct pen *pen, enum ink name_ink, const char *name, enum ink place_ink,
                   const char *place);

// For tenure's own glyphs, each one column wide. They are dropped if there is no room.
void pen_glyph(struct pen *pen, enum ink ink, const char *glyph, int times);

// Wraps at spaces: later lines start at column `left`, and none comes after row `last_y`.
void pen_wrap(struct pen *pen, int left, int last_y, enum ink ink, const char *text);
