"""Flags that link an allocator into a program, even one whose source never names it."""

LINKED_IN = {
    "jemalloc": ["-Wl,-u,malloc,-u,_Znwm", "-l:libjemalloc_pic.a", "-lstdc++", "-lm"],
    "tcmalloc": ["-Wl,-u,tc_malloc", "-l:libtcmalloc_minimal.a", "-lstdc++", "-lm"],
}
