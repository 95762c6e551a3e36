# Converts the Markdown of docs/commands.md: headings, paragraphs, lists, code blocks and tables.

function escape(text) {
    gsub(/[\\*_]/, "\\\\&", text)
    return text
}

function inline(text,    pieces, count, i, result) {
    while (match(text, /\[[^][]*\]\([^)]*\)/))
        text = substr(text, 1, RSTART - 1) "docs/" link_target(substr(text, RSTART, RLENGTH)) \
            substr(text, RSTART + RLENGTH)
    gsub(/\*\*/, "`", text)
    gsub(/\\\|/, "|", text)
    count = split(text, pieces, "`")
    for (i = 1; i <= count; i++)
        result = result (i % 2 ? escape(pieces[i]) : "*" escape(pieces[i]) "*")
    return result ~ /^[][#.|:;-]/ ? "\\" result : result
}

function link_target(link) {
    gsub(/^.*\(|(#.*)?\)$/, "", link)
    return link == "" ? "commands.md" : link
}

function flush() {
    if (row != "")
        print_row(row)
    if (paragraph != "")
        print bullet inline(paragraph)
    row = paragraph = bullet = ""
}

# A row's first cell is a term, and the others define it.
function print_row(text,    cells, count, i) {
    count = split(substr(text, 3, length(text) - 4), cells, / \| /)
    print inline(cells[1])
    for (i = 2; i <= count; i++)
        print "\t" inline(cells[i])
    print ""
}

BEGIN { print name "(1)\n" }
/^```/ { flush(); fenced = !fenced; print "\t```"; next }
fenced { gsub(/\\/, "&&"); print "\t" $0; next }
/^\|[-:| ]*$/ { row = ""; next }
/^\|/ { flush(); row = $0; next }
/^##/ { flush(); print substr($0, 2); next }
/^- / { flush(); bullet = "- "; paragraph = substr($0, 3); next }
/^$/ { flush(); print; next }
{ sub(/^ +/, ""); paragraph = paragraph == "" ? $0 : paragraph " " $0 }
END { flush() }
