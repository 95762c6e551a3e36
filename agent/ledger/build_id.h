// Finds a module's build-id. The agent and the recorder must agree on it.
#pragma once

#include <elf.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Searches a segment of notes, and returns the id's length or zero. It does not step from note to
// note, because mold mixes notes of both alignments in one segment.
static inline size_t build_id_find(const uint8_t *notes, size_t bytes, const uint8_t **id)
{
    struct {
        Elf64_Nhdr header;
        char name[sizeof ELF_NOTE_GNU];
    } note;
    for (size_t at = 0; at + sizeof note <= bytes; at += sizeof(Elf64_Word)) {
        memcpy(&note, notes + at, sizeof note);
        if (note.header.n_type == NT_GNU_BUILD_ID && note.header.n_namesz == sizeof note.name &&
            memcmp(note.name, ELF_NOTE_GNU, sizeof note.name) == 0 &&
            note.header.n_descsz <= bytes - at - sizeof note) {
            *id = notes + at + sizeof note;
            return note.header.n_descsz;
        }
    }
    return 0;
}
