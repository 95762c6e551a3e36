// Where HotSpot keeps what it takes to step through a thread's frames, as its own tables say.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MAX_CODE_HEAPS = 3 };

// A map has a byte for each segment of the heap: zero where a block starts, and otherwise how many
// segments to go back.
struct code_heap {
    uintptr_t start;
    const volatile uintptr_t *end; // Of what is committed.
    const volatile uint8_t *map;
    unsigned segment_bits;
};

// In bytes, from the start of the structure that each is named after.
struct frame_offsets {
    size_t thread_anchor; // An anchor says where the frames ended when the thread left Java.
    size_t thread_stack_base;
    size_t call_anchor; // The one that a call from C++ into Java has put aside.
    size_t anchor_sp;
    size_t anchor_pc;
    size_t anchor_fp;
    size_t block_blob;
    size_t blob_name;
    size_t blob_frame_words;
    size_t method_stubs;
    size_t method_number;
};

struct frame_layout {
    // Where a call from C++ into Java returns. Zero if any of this is unknown.
    uintptr_t call_return;
    uintptr_t interpreter_start;
    uintptr_t interpreter_end;
    struct code_heap heaps[MAX_CODE_HEAPS];
    struct frame_offsets offsets;
};
