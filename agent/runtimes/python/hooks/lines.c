// Reads co_linetable. PyCode_Addr2Line would also read tables that only the GIL keeps whole.
#include "runtimes/python/hooks/lines.h"

#include "runtimes/python/hooks/interpreter.h"

// Of an entry since 3.11: see InternalDocs/code_objects.md in CPython.
enum { FORM_ONE_LINE = 10, FORM_NO_COLUMNS = 13, FORM_NONE = 15, ENTRY_START = 0x80 };

// In 3.10, an entry is a length in bytes and a change of line.
static int64_t find_in_pairs(const uint8_t *at, const uint8_t *end, int64_t line, ptrdiff_t offset)
{
    for (; at + 1 < end; at += 2) {
        bool has_line = (int8_t)at[1] != INT8_MIN;
        line += has_line ? (int8_t)at[1] : 0;
        if ((offset -= at[0]) < 0)
            return has_line ? line : 0;
    }
    return 0;
}

static int64_t read_change(const uint8_t *at, const uint8_t *end)
{
    uint64_t value = 0;
    for (unsigned shift = 0; at < end && shift < 36; shift += 6) {
        value |= (uint64_t)(*at & 63) << shift;
        if (!(*at++ & 64))
            break;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

static int64_t find_in_locations(const uint8_t *at, const uint8_t *end, int64_t line,
                                 ptrdiff_t offset)
{
    for (; at < end; at++) {
        if (!(*at & ENTRY_START))
            continue;
        int form = *at >> 3 & 15;
        if (form >= FORM_ONE_LINE && form < FORM_NONE)
            line += form < FORM_NO_COLUMNS ? form - FORM_ONE_LINE : read_change(at + 1, end);
        if ((offset -= 2L * ((*at & 7) + 1)) < 0)
            return form == FORM_NONE ? 0 : line;
    }
    return 0;
}

uint32_t lines_find(const void *code, ptrdiff_t offset)
{
    const uint8_t *table = PY_FIELD(const uint8_t *, code, python.layout.code_lines);
    const uint8_t *start = table + PY_BYTES_DATA;
    const uint8_t *end = start + PY_FIELD(size_t, table, PY_OBJECT_SIZE);
    int64_t line = PY_FIELD(int, code, python.layout.code_first_line);
    if (offset >= 0)
        line = python.layout.code_first_traceable ? find_in_locations(start, end, line, offset)
                                                  : find_in_pairs(start, end, line, offset);
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
