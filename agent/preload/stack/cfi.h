// Reads DWARF call frame information from a loaded object's .eh_frame. It calls nothing, keeps
// nothing and needs little stack, so it serves before any constructor and inside signal handlers.
// A library would be one more object in the program, which could displace the program's own.
#pragma once

#include "preload/base/base.h"

// The CFA is the caller's stack pointer.
enum cfi_form {
    CFI_UNCHANGED,
    CFI_UNDEFINED,
    CFI_IS_REGISTER, // The value is register `base` plus `offset`.
    CFI_AT_REGISTER, // It is stored there.
    CFI_AT_CFA,      // It is stored at the CFA plus `offset`.
    CFI_OTHER,
};

struct cfi_value {
    enum cfi_form form;
    uint32_t base;
    int64_t offset;
};

// What the caller had, at one address of the callee.
struct cfi_row {
    struct cfi_value cfa;
    struct cfi_value frame_pointer;
    struct cfi_value return_address;
};

// `frame_register` is the frame pointer's DWARF number. False if nothing describes the address.
bool cfi_find_row(const void *eh_frame_header, uintptr_t address, unsigned frame_register,
                  struct cfi_row *row);
