// How the recorder talks to tenure-symboliser, whose standard input is a stream socket.
//
// The recorder sends one struct question, with the module's descriptor if it has one, and sends no
// other until it has the answer: a uint32_t length, then a GVariant of ANSWER_TYPE. So if the
// symboliser dies, the module that killed it is known. A question stands alone, and the symboliser
// keeps only caches, so it may be ended and started again at any time.
#pragma once

#include <limits.h>
#include <stdint.h>

// `tenure-symboliser --fetch BUILD-ID` downloads a debug file and prints its path.
#define SYMBOLISER_FETCH "--fetch"

// Flags, then for each address its struct symbols, innermost first. Empty text is unknown.
#define ANSWER_TYPE "(uaa(sssi))"

enum { QUESTION_ADDRESSES = 1024 };

enum question_type {
    QUESTION_LINKED_IN, // No addresses. Answered by the LINKED_ flags.
    QUESTION_GLOBALS,
    QUESTION_FRAMES,
    QUESTION_TYPES,
};

struct question {
    enum question_type type;
    uint32_t count;
    int64_t room_bytes; // The further memory that it may take for lines; negative for no lines.
    char build_id[132]; // Hexadecimal, or empty.
    char path[PATH_MAX];
    uint64_t addresses[QUESTION_ADDRESSES]; // As the file numbers them.
};

enum answer_flag {
    ANSWER_HAS_LINES = 1 << 0,
    ANSWER_LACKED_ROOM = 1 << 1, // It has lines, which would not fit.
    LINKED_MALLOC = 1 << 2,
    LINKED_OTHER_ALLOCATOR = 1 << 3,
    LINKED_SQLITE = 1 << 4,
};
