// Pictures made of characters.
#pragma once

#include "model/generations.h"
#include "top/screen.h"

struct chart {
    enum kind kind;
    const GArray *points; // Of struct generations.
    int64_t from;
    int64_t to;
    int64_t shown_at; // Each is pointed out on the axis, unless it is zero.
    int64_t marked_at;
};

// The generations stacked, with a scale on the left.
void chart_draw(const struct chart *chart, struct area area);
void chart_draw_axis(const struct chart *chart, struct pen pen);
void chart_swatch(struct pen *pen, enum generation generation);

// `levels` go up to 255.
void chart_sparkline(struct pen *pen, enum ink ink, const uint8_t *levels, int count, int columns);
void chart_sparkline_of(struct pen *pen, enum ink ink, const struct chart *chart, int columns);

// A bar, filled to `share` of `columns`. The rest is drawn as a track, or else left empty.
void chart_bar(struct pen *pen, enum ink ink, double share, int columns, bool track);
