# Makes the linker put a build-id at the end of a segment of notes that is aligned to 8 bytes,
# without padding, as mold 2 does.
    .section .note.mixed, "a", @note
    .balign 8
    .long 4, 20, 3
    .asciz "GNU"
    .ascii "twenty bytes of text"
    .section .note.GNU-stack, "", @progbits
