#include "symboliser/dead_lines.h"

#include <dwarf.h>
#include <stdbool.h>
#include <string.h>

static const uint64_t FAR_AWAY = UINT64_C(1) << 62;

// Reads give zero at the end. The file has this machine's byte order, as it has run here.
struct cursor {
    uint8_t *at;
    uint8_t *end;
};

// Returns what was skipped, or NULL if there was not so much.
static uint8_t *skip(struct cursor *cursor, uint64_t bytes)
{
    uint8_t *start = bytes <= (uint64_t)(cursor->end - cursor->at) ? cursor->at : NULL;
    cursor->at = start ? start + bytes : cursor->end;
    return start;
}

static uint64_t read_fixed(struct cursor *cursor, size_t bytes)
{
    uint64_t number = 0;
    const uint8_t *start = skip(cursor, bytes);
    if (start)
        memcpy(&number, start, bytes);
    return number;
}

static uint64_t read_leb128(struct cursor *cursor)
{
    uint64_t number = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint64_t byte = read_fixed(cursor, 1);
        number |= shift < 64 ? (byte & 0x7f) << shift : 0;
        if (!(byte & 0x80))
            return number;
    }
}

enum sequence { SEQUENCE_NEW, SEQUENCE_LIVE, SEQUENCE_DEAD };

static enum sequence take_extended(struct cursor *program, enum sequence sequence)
{
    uint64_t bytes = read_leb128(program);
    uint8_t *operation = skip(program, bytes);
    uint64_t address = 0;
    if (!operation || bytes == 0)
        return sequence;
    if (*operation == DW_LNE_end_sequence)
        return SEQUENCE_NEW;
    if (*operation != DW_LNE_set_address || bytes != 1 + sizeof address)
        return sequence;
    memcpy(&address, operation + 1, sizeof address);
    // The first address decides: gold gives later ones their offsets in the discarded section.
    if (sequence == SEQUENCE_NEW)
        sequence = address <= 1 || address >= UINT64_MAX - 1 ? SEQUENCE_DEAD : SEQUENCE_LIVE;
    if (sequence == SEQUENCE_DEAD)
        memcpy(operation + 1, &FAR_AWAY, sizeof FAR_AWAY);
    return sequence;
}

// See "Line Number Information" in the DWARF standard.
void dead_lines_move_away(Elf_Data *section, uint64_t offset)
{
    struct cursor header = {section->d_buf, (uint8_t *)section->d_buf + section->d_size};
    skip(&header, offset);
    uint64_t length = read_fixed(&header, 4);
    size_t offset_bytes = length == DWARF3_LENGTH_64_BIT ? 8 : 4;
    if (offset_bytes == 8)
        length = read_fixed(&header, 8);
    if (length < (uint64_t)(header.end - header.at))
        header.end = header.at + length;
    uint64_t version = read_fixed(&header, 2);
    skip(&header, version >= 5 ? 2 : 0); // The sizes of an address and of a segment selector.
    uint64_t header_bytes = read_fixed(&header, offset_bytes);
    struct cursor program = header;
    skip(&program, header_bytes);
    skip(&header, version >= 4 ? 5 : 4); // What special opcodes mean.
    uint64_t first_special = read_fixed(&header, 1);
    const uint8_t *operand_counts = skip(&header, first_special - 1);

    for (enum sequence sequence = SEQUENCE_NEW; operand_counts && program.at < program.end;) {
        uint64_t opcode = read_fixed(&program, 1);
        if (opcode == 0)
            sequence = take_extended(&program, sequence);
        else if (opcode < first_special && opcode == DW_LNS_fixed_advance_pc)
            skip(&program, 2);
        else if (opcode < first_special)
            for (unsigned i = 0; i < operand_counts[opcode - 1]; i++)
                read_leb128(&program);
    }
}
