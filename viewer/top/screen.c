#define NCURSES_WIDECHAR 1
#include "top/screen.h"

#include "support/error.h"
#include "text/terminal.h"

#include <curses.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

enum { USUAL = -1, ESCAPE_DELAY_MS = 25 };

static const struct {
    short rich[2]; // Foreground and background, of 256 colours and of 8.
    short basic[2];
    attr_t with_colour;
    attr_t without;
} inks[INK_COUNT] = {
    [INK_PLAIN] = {{USUAL, USUAL}, {USUAL, USUAL}},
    [INK_STRONG] = {{USUAL, USUAL}, {USUAL, USUAL}, A_BOLD, A_BOLD},
    [INK_FAINT] = {{244, USUAL}, {USUAL, USUAL}},
    [INK_DIM] = {{240, USUAL}, {COLOR_BLUE, USUAL}},
    [INK_ALARM] = {{203, USUAL}, {COLOR_RED, USUAL}, A_BOLD, A_BOLD},
    [INK_CAUTION] = {{172, USUAL}, {COLOR_YELLOW, USUAL}, A_NORMAL, A_BOLD},
    [INK_GOOD] = {{71, USUAL}, {COLOR_GREEN, USUAL}},
    [INK_ACCENT] = {{38, USUAL}, {COLOR_CYAN, USUAL}, A_BOLD, A_BOLD},
    [INK_BAR] = {{255, 24}, {COLOR_WHITE, COLOR_BLUE}, A_BOLD, A_REVERSE},
    [INK_BAR_ALARM] = {{231, 160}, {COLOR_WHITE, COLOR_RED}, A_BOLD, A_REVERSE | A_BOLD},
    [INK_BAR_CAUTION] = {{16, 214}, {COLOR_BLACK, COLOR_YELLOW}, A_NORMAL, A_REVERSE | A_BOLD},
    [INK_BAR_GOOD] = {{16, 114}, {COLOR_BLACK, COLOR_GREEN}, A_NORMAL, A_REVERSE},
    [INK_HEADING] = {{252, 238}, {COLOR_BLACK, COLOR_GREEN}, A_NORMAL, A_UNDERLINE},
    [INK_SELECTED] = {{16, 153}, {COLOR_BLACK, COLOR_CYAN}, A_NORMAL, A_REVERSE},
    [INK_OLD] = {{62, USUAL}, {COLOR_BLUE, USUAL}},
    [INK_SURVIVOR] = {{38, USUAL}, {COLOR_CYAN, USUAL}},
    [INK_EDEN] = {{114, USUAL}, {COLOR_GREEN, USUAL}},
    [INK_OLD_ON_SURVIVOR] = {{62, 38}, {COLOR_BLUE, COLOR_CYAN}},
    [INK_OLD_ON_EDEN] = {{62, 114}, {COLOR_BLUE, COLOR_GREEN}},
    [INK_SURVIVOR_ON_EDEN] = {{38, 114}, {COLOR_CYAN, COLOR_GREEN}},
};

static bool colour;
static bool unicode;
static int clip_from;
static int clip_to;

// What a signal handler needs in order to restore the terminal.
static struct termios first_modes;
static char *farewell;

static void restore_and_die(int signal_number)
{
    tcsetattr(STDOUT_FILENO, TCSANOW, &first_modes);
    G_GNUC_UNUSED ssize_t written = write(STDOUT_FILENO, farewell, strlen(farewell));
    raise(signal_number);
}

static void guard_against_fatal_signals(void)
{
    static const char *const capabilities[] = {"sgr0", "cnorm", "rmkx", "rmcup"};
    static const int fatal[] = {SIGQUIT, SIGABRT, SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,
                                SIGTRAP, SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU};
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(capabilities); i++)
        g_string_append(text, tigetstr(capabilities[i]) ?: "");
    farewell = g_string_free(text, false);
    struct sigaction action = {.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND};
    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
        sigaction(fatal[i], &action, NULL);
}

bool screen_check(GError **error)
{
    return (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)) ||
           fail_with(error, "top needs a terminal; for a pipe or a script, use 'tenure stat' or "
                            "'tenure report'");
}

bool screen_open(GError **error)
{
    tcgetattr(STDOUT_FILENO, &first_modes);
    bool known = newterm(NULL, stdout, stdin) != NULL;
    if (!known || !tigetstr("cup")) {
        if (known)
            endwin();
        return fail_with(error, "a terminal of type '%s' cannot show top; set TERM, say to xterm",
                         g_getenv("TERM") ?: "");
    }
    guard_against_fatal_signals();
    unicode = g_get_charset(NULL);
    colour = terminal_has_colour(stdout) && has_colors() && start_color() == OK &&
             use_default_colors() == OK;
    for (int ink = 0; colour && ink < INK_COUNT; ink++) {
        const short *pair = COLORS >= 256 ? inks[ink].rich : inks[ink].basic;
        init_pair((short)(ink + 1), pair[0], pair[1]);
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);
    return true;
}

void screen_close(void)
{
    endwin();
}

void screen_resize(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0)
        resize_term(size.ws_row, size.ws_col);
    screen_repaint();
}

void screen_repaint(void)
{
    clearok(curscr, true);
}

// A sequence that curses does not know, as arrows are just after a suspension, is still one key.
static int key_after_escape(void)
{
    static const char finals[] = "ABDCHF";
    static const int meanings[] = {PRESS_UP,    PRESS_DOWN, PRESS_LEFT,
                                   PRESS_RIGHT, PRESS_HOME, PRESS_END};
    int next = getch();
    if (next != '[' && next != 'O') {
        if (next != ERR)
            ungetch(next);
        return PRESS_ESCAPE;
    }
    do
        next = getch();
    while (next >= ' ' && next < '@');
    const char *final = next > 0 && next < 0x80 ? strchr(finals, next) : NULL;
    return final ? meanings[final - finals] : PRESS_OTHER;
}

int screen_key(void)
{
    static const int translations[][2] = {
        {KEY_UP, PRESS_UP},         {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},     {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},     {KEY_END, PRESS_END},
        {KEY_BTAB, PRESS_BACK_TAB}, {KEY_BACKSPACE, PRESS_BACKSPACE},
        {KEY_ENTER, '\n'},          {KEY_F(1), '?'},
    };
    wint_t key = 0;
    int sort = get_wch(&key);
    if (sort == ERR)
        return PRESS_NONE;
    if (sort == OK && key == PRESS_ESCAPE)
        return key_after_escape();
    if (sort == OK)
        return key == '\b' || key == 0x7f ? PRESS_BACKSPACE : (int)key;
    for (size_t i = 0; i < G_N_ELEMENTS(translations); i++)
        if (translations[i][0] == (int)key)
            return translations[i][1];
    return PRESS_OTHER;
}

bool screen_has_colour(void)
{
    return colour;
}

const char *screen_glyph(const char *fine, const char *ascii)
{
    return unicode ? fine : ascii;
}

struct area screen_begin(void)
{
    erase();
    screen_clip(0, LINES);
    return (struct area){0, 0, LINES, COLS};
}

void screen_end(void)
{
    refresh();
}

void screen_clip(int y, int rows)
{
    clip_from = y;
    clip_to = y + rows;
}

struct pen pen_at(struct area area, int row)
{
    return (struct pen){area.y + row, area.x, area.x + area.columns};
}

static void put(struct pen *pen, enum ink ink, const char *text, int columns)
{
    if (pen->y >= clip_from && pen->y < clip_to) {
        attr_set(colour ? inks[ink].with_colour : inks[ink].without, (short)(colour ? ink + 1 : 0),
                 NULL);
        mvaddstr(pen->y, pen->x, text);
    }
    pen->x += columns;
}

void pen_glyph(struct pen *pen, enum ink ink, const char *glyph, int times)
{
    for (; times > 0 && pen->x < pen->end; times--)
        put(pen, ink, glyph, 1);
}

void pen_fill(struct pen pen, enum ink ink)
{
    pen_glyph(&pen, ink, " ", pen.end - pen.x);
}

static char *fit(const struct pen *pen, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *ascii = unicode ? NULL : g_str_to_ascii(valid, "C");
    return terminal_fit(ascii ?: valid, MAX(pen->end - pen->x, 0));
}

void pen_say(struct pen *pen, enum ink ink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = fit(pen, format, arguments);
    va_end(arguments);
    put(pen, ink, text, terminal_text_columns(text));
}

void pen_say_right(struct pen *pen, enum ink ink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = fit(pen, format, arguments);
    va_end(arguments);
    pen->end -= terminal_text_columns(text);
    put(&(struct pen){pen->y, pen->end}, ink, text, 0);
}

void pen_say_place(struct pen *pen, enum ink name_ink, const char *name, enum ink place_ink,
                   const char *place)
{
    struct pen for_name = *pen;
    for_name.end =
        MAX(pen->end - terminal_text_columns(place) - 1, pen->x + (pen->end - pen->x) / 3);
    pen_say(&for_name, name_ink, "%s", name);
    pen->x = for_name.x;
    pen_say(pen, place_ink, " %s", place);
}

void pen_wrap(struct pen *pen, int left, int last_y, enum ink ink, const char *text)
{
    g_autofree char *safe = terminal_safe(text);
    for (const char *word = safe; *word;) {
        g_autofree char *piece = g_strndup(word, strcspn(word, " "));
        if (pen->x > left && pen->y < last_y && pen->x + terminal_text_columns(piece) > pen->end)
            *pen = (struct pen){pen->y + 1, left, pen->end};
        if (pen->y == last_y) {
            pen_say(pen, ink, "%s ", word);
            return;
        }
        pen_say(pen, ink, "%s", piece);
        pen->x++;
        word += strlen(piece);
        word += strspn(word, " ");
    }
}
