// One offline page. What came from a monitored program is in it only as JSON, which the scripts
// put into text nodes, and the page's policy lets nothing else run and nothing at all be fetched.
#include "report/html/content.h"

#include "support/embed.h"

extern const char html_template[], html_style[];
extern const char html_shared[], html_chart[], html_flame[], html_table[], html_main[];
EMBED_TEXT(html_template, PAGE_FOLDER "/page.html");
EMBED_TEXT(html_style, PAGE_FOLDER "/page.css");
EMBED_TEXT(html_shared, PAGE_FOLDER "/shared.js");
EMBED_TEXT(html_chart, PAGE_FOLDER "/chart.js");
EMBED_TEXT(html_flame, PAGE_FOLDER "/flame.js");
EMBED_TEXT(html_table, PAGE_FOLDER "/table.js");
EMBED_TEXT(html_main, PAGE_FOLDER "/main.js");

static char *policy_hash(const char *text)
{
    guint8 digest[32];
    gsize bytes = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &bytes);
    return g_base64_encode(digest, bytes);
}

// With no "<" in it, nothing can end the element that holds it.
static char *as_script_data(const json_t *content)
{
    g_autofree char *json = json_dumps(content, JSON_COMPACT | JSON_REAL_PRECISION(6));
    g_auto(GStrv) pieces = g_strsplit(json, "<", -1);
    return g_strjoinv("\\u003c", pieces);
}

// The text report, for a ticket system's preview, which runs no scripts.
static char *as_plain_text(const struct report_request *request, GError **error)
{
    enum { FINDINGS = 10 };
    g_autofree char *text = NULL;
    size_t bytes = 0;
    struct report_request plain = {request->model, request->selection, request->ranking, FINDINGS,
                                   .out = open_memstream(&text, &bytes)};
    bool written = report_write_text(&plain, error);
    fclose(plain.out);
    return written ? g_markup_escape_text(text, -1) : NULL;
}

bool report_write_html(const struct report_request *request, GError **error)
{
    json_auto_t *content = content_of_report(request, error);
    g_autofree char *plain = content ? as_plain_text(request, error) : NULL;
    if (!plain)
        return false;
    g_autofree char *script =
        g_strconcat(html_shared, html_chart, html_flame, html_table, html_main, NULL);
    g_autofree char *script_hash = policy_hash(script);
    g_autofree char *style_hash = policy_hash(html_style);
    g_autofree char *data = as_script_data(content);
    const char *const fillings[][2] = {
        {"script", script},    {"script-hash", script_hash},
        {"style", html_style}, {"style-hash", style_hash},
        {"data", data},        {"plain", plain},
    };
    // Every second piece is the name of a filling.
    g_auto(GStrv) pieces = g_strsplit(html_template, "@@", -1);
    for (size_t i = 0; pieces[i]; i++) {
        const char *text = pieces[i];
        for (size_t j = 0; i % 2 && j < G_N_ELEMENTS(fillings); j++)
            if (g_str_equal(pieces[i], fillings[j][0]))
                text = fillings[j][1];
        fputs(text, request->out);
    }
    return true;
}
