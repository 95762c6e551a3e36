#include "top/chart.h"

#include "text/words.h"

#include <math.h>

enum { EIGHTHS = 8, SCALE_COLUMNS = 8, NEARLY_FULL = 250 };

static const char *rising_glyph(int eighths)
{
    static const char *const blocks[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const ascii[] = {" ", "_", ".", ",", "-", "=", "+", "*", "#"};
    return screen_glyph(blocks[eighths], ascii[eighths]);
}

static bool draws_in_blocks(void)
{
    return screen_has_colour() && *screen_glyph("yes", "");
}

void chart_swatch(struct pen *pen, enum generation generation)
{
    static const char *const shades[GENERATION_COUNT][2] = {{"█", "#"}, {"▒", "+"}, {"░", "."}};
    const char *const *shade = shades[generation];
    pen_glyph(pen, INK_OLD + generation, draws_in_blocks() ? "■" : screen_glyph(shade[0], shade[1]),
              1);
}

static enum generation generation_at(const int tops[GENERATION_COUNT], int height)
{
    enum generation generation = 0;
    while (generation < GENERATION_COUNT && tops[generation] <= height)
        generation++;
    return generation;
}

// A character has two colours, so it can show one boundary: between generations, or the top.
static void draw_cell(struct pen *pen, const int tops[GENERATION_COUNT], int base)
{
    int filled = CLAMP(tops[GENERATION_EDEN] - base, 0, EIGHTHS);
    enum generation lower = generation_at(tops, base);
    enum generation upper = generation_at(tops, base + EIGHTHS - 1);
    enum generation middle = generation_at(tops, base + filled / 2);
    if (filled == 0 || (!draws_in_blocks() && filled < EIGHTHS / 2 && base > 0))
        pen->x++;
    else if (!draws_in_blocks() && filled >= EIGHTHS / 2)
        chart_swatch(pen, middle);
    else if (filled < EIGHTHS || lower == upper)
        pen_glyph(pen, INK_OLD + middle, rising_glyph(draws_in_blocks() ? filled : 1), 1);
    else
        pen_glyph(pen, INK_OLD_ON_SURVIVOR + lower + upper - 1, rising_glyph(tops[lower] - base),
                  1);
}

// The next round figure, so that the scale holds still while a chart grows.
static int64_t scale_for(const struct chart *chart)
{
    static const double steps[] = {1, 1.2, 1.6, 2, 2.4, 3, 4, 5, 6, 8, 10};
    double peak = (double)generations_peak(chart->points) + 1;
    double unit = kind_traits[chart->kind].sized ? pow(1024, floor(log2(peak) / 10)) : 1;
    double decade = unit * pow(10, floor(log10(peak / unit)));
    size_t step = 0;
    while (step + 1 < G_N_ELEMENTS(steps) && steps[step] * decade < peak)
        step++;
    return llround(steps[step] * decade);
}

void chart_draw(const struct chart *chart, struct area area)
{
    int columns = MAX(area.columns - SCALE_COLUMNS, 1);
    g_autoptr(GArray) steps = generations_resample(chart->points, chart->from, chart->to, columns);
    int64_t peak = scale_for(chart);
    for (int row = 0; row < area.rows; row++) {
        struct pen pen = pen_at(area, row);
        bool halfway = area.rows >= 6 && row * 2 == area.rows && peak >= 100;
        bool labelled = row == 0 || halfway;
        struct words label = words_amount(chart->kind, halfway ? peak / 2 : peak);
        pen_say(&pen, INK_FAINT, "%*s%s", SCALE_COLUMNS - 1, labelled ? label.text : "",
                labelled ? screen_glyph("┤", "+") : screen_glyph("│", "|"));
        for (int x = 0; x < columns; x++) {
            int tops[GENERATION_COUNT];
            double sum = 0;
            for (int i = 0; i < GENERATION_COUNT; i++) {
                sum += (double)g_array_index(steps, struct generations, x).held[i];
                tops[i] = (int)lround(sum / (double)MAX(peak, 1) * area.rows * EIGHTHS);
            }
            draw_cell(&pen, tops, (area.rows - 1 - row) * EIGHTHS);
        }
    }
}

static void point_out(const struct chart *chart, struct pen pen, int64_t at, enum ink ink,
                      const char *glyph)
{
    if (at < chart->from || at > chart->to)
        return;
    double share = (double)(at - chart->from) / (double)MAX(chart->to - chart->from, 1);
    pen.x += (int)lround(share * (pen.end - pen.x - 1));
    pen_glyph(&pen, ink, glyph, 1);
}

void chart_draw_axis(const struct chart *chart, struct pen pen)
{
    pen_say(&pen, INK_FAINT, "%*s%s", SCALE_COLUMNS - 1, "0", screen_glyph("└", "+"));
    struct pen axis = pen;
    pen_say_right(&pen, INK_FAINT, " %s",
                  words_duration((double)(chart->to - chart->from) / 1e6).text);
    pen_glyph(&pen, INK_FAINT, screen_glyph("─", "-"), pen.end - pen.x);
    point_out(chart, axis, chart->marked_at, INK_ACCENT, "M");
    point_out(chart, axis, chart->shown_at, INK_CAUTION, screen_glyph("▲", "^"));
}

void chart_sparkline(struct pen *pen, enum ink ink, const uint8_t *levels, int count, int columns)
{
    // What never changed is a thin line. The full block is left out, to keep lines apart.
    bool level_throughout = true;
    for (int i = 0; i < count; i++)
        level_throughout &= levels[i] >= NEARLY_FULL;
    if (level_throughout)
        pen_glyph(pen, ink, screen_glyph("─", "-"), columns);
    for (int x = 1; !level_throughout && x <= columns; x++) {
        int level = levels[(x * count - 1) / columns];
        pen_glyph(pen, ink, rising_glyph(level ? 1 + (level * 6 + 127) / UINT8_MAX : 0), 1);
    }
}

void chart_sparkline_of(struct pen *pen, enum ink ink, const struct chart *chart, int columns)
{
    if (columns <= 0)
        return;
    g_autoptr(GArray) steps = generations_resample(chart->points, chart->from, chart->to, columns);
    double peak = (double)MAX(generations_peak(steps), 1);
    g_autofree uint8_t *levels = g_malloc(columns);
    for (int x = 0; x < columns; x++)
        levels[x] = (uint8_t)ceil(
            (double)generations_total(&g_array_index(steps, struct generations, x)) / peak * 255);
    chart_sparkline(pen, ink, levels, columns, columns);
}

void chart_bar(struct pen *pen, enum ink ink, double share, int columns, bool track)
{
    int filled = (int)lround(CLAMP(share, 0, 1) * columns);
    filled = MAX(filled, !track && share > 0);
    pen_glyph(pen, ink, screen_glyph("■", "#"), filled);
    pen_glyph(pen, track ? INK_FAINT : ink, track ? screen_glyph("·", ".") : " ", columns - filled);
}
