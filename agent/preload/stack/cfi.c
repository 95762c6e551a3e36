// The formats are in section 6.4 of DWARF 5, and in the chapter on exception frames of the LSB.
#include "preload/stack/cfi.h"

#include <dwarf.h>
#include <string.h>

enum { MAX_REMEMBERED_ROWS = 4, OPERAND_MASK = 0x3f, FORMAT_MASK = 0x0f };

// As every linker writes it.
struct eh_frame_header {
    uint8_t encodings[4];
    int32_t eh_frame;
    uint32_t count;
    struct {
        int32_t address;
        int32_t description;
    } sorted[]; // Both count from the header.
};

// Past the end it reads zeros, and `at` shows that it has.
struct reader {
    const uint8_t *at;
    const uint8_t *end;
};

struct machine {
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t frame_register;
    uint64_t return_register;
    uint8_t address_encoding;
    bool has_augmentation;
    uintptr_t location;
    struct cfi_row row;
    struct cfi_row initial;
    struct cfi_row remembered[MAX_REMEMBERED_ROWS];
    unsigned remembered_count;
};

static uint64_t read_fixed(struct reader *reader, unsigned bytes)
{
    uint64_t value = 0;
    for (unsigned i = 0; i < bytes; i++, reader->at++)
        value |= reader->at < reader->end ? (uint64_t)*reader->at << 8 * i : 0;
    return value;
}

static uint64_t read_leb128(struct reader *reader, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = read_fixed(reader, 1);
        value |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return is_signed && byte & 0x40 ? value | UINT64_MAX << 6 << shift : value;
    }
    return value;
}

static uint64_t read_unsigned(struct reader *reader)
{
    return read_leb128(reader, false);
}

static int64_t read_signed(struct reader *reader)
{
    return (int64_t)read_leb128(reader, true);
}

// Leaves out the base that the encoding names.
static uint64_t read_encoded(struct reader *reader, uint8_t encoding)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_uleb128:
    case DW_EH_PE_sleb128:
        return read_leb128(reader, encoding & DW_EH_PE_signed);
    case DW_EH_PE_udata2:
    case DW_EH_PE_sdata2:
        return read_fixed(reader, 2);
    case DW_EH_PE_udata4:
    case DW_EH_PE_sdata4:
        return read_fixed(reader, 4);
    default:
        return read_fixed(reader, 8);
    }
}

// Bytes that are preceded by their count.
static struct reader read_block(struct reader *reader)
{
    uint64_t bytes = read_unsigned(reader);
    const uint8_t *start = reader->at;
    bool fits = start <= reader->end && bytes <= (size_t)(reader->end - start);
    reader->at = fits ? start + bytes : reader->end + 1;
    return (struct reader){start, fits ? reader->at : start};
}

// Empty for an entry with a 64-bit length, which no linker writes.
static struct reader open_entry(const uint8_t *entry)
{
    struct reader reader = {entry, entry + sizeof(uint32_t)};
    uint64_t bytes = read_fixed(&reader, sizeof(uint32_t));
    reader.end += bytes == UINT32_MAX ? 0 : bytes;
    return reader;
}

// Knows the expressions that compilers and libc use: a register plus an offset, perhaps loaded.
// `form` is what it would be without the load.
static struct cfi_value read_expression(struct reader *reader, enum cfi_form form)
{
    struct reader block = read_block(reader);
    uint32_t base = (uint32_t)read_fixed(&block, 1) - DW_OP_breg0;
    int64_t offset = read_signed(&block);
    if (block.at < block.end) {
        bool loads = read_fixed(&block, 1) == DW_OP_deref;
        form = loads && form == CFI_IS_REGISTER ? CFI_AT_REGISTER : CFI_OTHER;
    }
    bool known = base <= DW_OP_breg31 - DW_OP_breg0 && block.at == block.end;
    return (struct cfi_value){known ? form : CFI_OTHER, base, offset};
}

static void set(struct machine *machine, uint64_t number, struct cfi_value value)
{
    if (number == machine->frame_register)
        machine->row.frame_pointer = value;
    else if (number == machine->return_register)
        machine->row.return_address = value;
}

static int64_t read_offset(const struct machine *machine, struct reader *reader, bool is_signed)
{
    return (int64_t)(read_leb128(reader, is_signed) * (uint64_t)machine->data_factor);
}

// The instructions whose first operand is a register that they describe.
static bool describe(struct machine *machine, struct reader *reader, unsigned code, uint64_t number)
{
    struct cfi_value value = {CFI_OTHER};
    switch (code) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        value.form = CFI_AT_CFA;
        value.offset = read_offset(machine, reader, code == DW_CFA_offset_extended_sf);
        break;
    case DW_CFA_restore_extended:
        value = number == machine->frame_register ? machine->initial.frame_pointer
                                                  : machine->initial.return_address;
        break;
    case DW_CFA_undefined:
        value.form = CFI_UNDEFINED;
        break;
    case DW_CFA_same_value:
        value.form = CFI_UNCHANGED;
        break;
    case DW_CFA_expression:
        value = read_expression(reader, CFI_AT_REGISTER);
        break;
    case DW_CFA_val_expression:
        value = read_expression(reader, CFI_IS_REGISTER);
        break;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
    case DW_CFA_GNU_negative_offset_extended:
        read_unsigned(reader);
        break;
    default:
        return false;
    }
    set(machine, number, value);
    return true;
}

static bool execute(struct machine *machine, struct reader *reader)
{
    unsigned code = (unsigned)read_fixed(reader, 1);
    struct cfi_value *cfa = &machine->row.cfa;
    switch (code > OPERAND_MASK ? code & ~OPERAND_MASK : code) {
    case DW_CFA_advance_loc:
        machine->location += (code & OPERAND_MASK) * machine->code_factor;
        return true;
    case DW_CFA_advance_loc1:
    case DW_CFA_advance_loc2:
    case DW_CFA_advance_loc4:
        machine->location +=
            read_fixed(reader, 1U << (code - DW_CFA_advance_loc1)) * machine->code_factor;
        return true;
    case DW_CFA_offset:
        return describe(machine, reader, DW_CFA_offset_extended, code & OPERAND_MASK);
    case DW_CFA_restore:
        return describe(machine, reader, DW_CFA_restore_extended, code & OPERAND_MASK);
    case DW_CFA_remember_state:
        if (machine->remembered_count == MAX_REMEMBERED_ROWS)
            return false;
        machine->remembered[machine->remembered_count++] = machine->row;
        return true;
    case DW_CFA_restore_state:
        if (machine->remembered_count == 0)
            return false;
        machine->row = machine->remembered[--machine->remembered_count];
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_register:
        cfa->form = CFI_IS_REGISTER;
        cfa->base = (uint32_t)read_unsigned(reader);
        if (code == DW_CFA_def_cfa_register)
            return true;
        __attribute__((fallthrough));
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        cfa->offset = code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_offset
                          ? (int64_t)read_unsigned(reader)
                          : read_offset(machine, reader, true);
        return true;
    case DW_CFA_def_cfa_expression:
        *cfa = read_expression(reader, CFI_IS_REGISTER);
        return true;
    case DW_CFA_GNU_args_size:
        read_unsigned(reader);
        return true;
    case DW_CFA_nop:
    case DW_CFA_GNU_window_save: // On arm64, it says that the return address is signed.
        return true;
    default:
        return describe(machine, reader, code, read_unsigned(reader));
    }
}

static bool run(struct machine *machine, struct reader *reader, uintptr_t address)
{
    while (reader->at < reader->end && machine->location <= address)
        if (!execute(machine, reader))
            return false;
    return reader->at <= reader->end;
}

// The entry that many functions' descriptions share.
static bool run_common_entry(struct machine *machine, const uint8_t *entry)
{
    struct reader reader = open_entry(entry);
    uint64_t id = read_fixed(&reader, sizeof(uint32_t));
    uint64_t version = read_fixed(&reader, 1);
    const uint8_t *letter = reader.at;
    while (read_fixed(&reader, 1)) {
    }
    if (id != 0 || (version != 1 && version != 3) || reader.at > reader.end ||
        (*letter && *letter != 'z'))
        return false;
    machine->code_factor = read_unsigned(&reader);
    machine->data_factor = read_signed(&reader);
    machine->return_register = version == 1 ? read_fixed(&reader, 1) : read_unsigned(&reader);
    machine->has_augmentation = *letter == 'z';
    for (struct reader data = *letter ? read_block(&reader) : reader; *letter; letter++) {
        if (*letter == 'R')
            machine->address_encoding = (uint8_t)read_fixed(&data, 1);
        else if (*letter == 'P')
            read_encoded(&data, (uint8_t)read_fixed(&data, 1));
        else if (*letter == 'L')
            read_fixed(&data, 1);
    }
    bool understood = run(machine, &reader, UINTPTR_MAX);
    machine->initial = machine->row;
    return understood;
}

bool cfi_find_row(const void *eh_frame_header, uintptr_t address, unsigned frame_register,
                  struct cfi_row *row)
{
    static const uint8_t encodings[] = {1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
                                        DW_EH_PE_datarel | DW_EH_PE_sdata4};
    const struct eh_frame_header *header = eh_frame_header;
    if (!header || memcmp(header->encodings, encodings, sizeof encodings) != 0 || !header->count)
        return false;
    uint32_t found = 0;
    for (uint32_t end = header->count; end - found > 1;) {
        uint32_t middle = found + (end - found) / 2;
        if (header->sorted[middle].address <= (intptr_t)(address - (uintptr_t)header))
            found = middle;
        else
            end = middle;
    }
    struct reader reader = open_entry((const uint8_t *)header + header->sorted[found].description);
    const uint8_t *common = reader.at;
    common -= read_fixed(&reader, sizeof(uint32_t));
    struct machine machine = {.frame_register = frame_register};
    if (reader.at > reader.end || !run_common_entry(&machine, common))
        return false;
    read_encoded(&reader, machine.address_encoding); // The header has the same address.
    machine.location = (uintptr_t)header + (uintptr_t)(intptr_t)header->sorted[found].address;
    if (address - machine.location >= read_encoded(&reader, machine.address_encoding))
        return false;
    if (machine.has_augmentation)
        read_block(&reader);
    bool understood = run(&machine, &reader, address);
    *row = machine.row;
    return understood;
}
