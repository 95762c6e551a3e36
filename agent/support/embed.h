// Has the assembler define `const char name[]` as a file's text. The build must list that file
// among the object's dependencies.
#pragma once

#define EMBED_TEXT(name, path)                                                        \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n" \
            ".incbin \"" path "\"\n.byte 0\n.popsection")
