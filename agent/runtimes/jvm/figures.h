// What ledger_runtime.figures holds for HotSpot. Each is zero if it is unknown, or if there is
// none.
#pragma once

enum hotspot_figure {
    FIGURE_DIRECT_LIMIT,
    FIGURE_METASPACE_LIMIT,
    FIGURE_HEAP_START, // The addresses that are reserved for the Java heap,
    FIGURE_HEAP_END,
    FIGURE_CODE_START, // and for compiled code.
    FIGURE_CODE_END,
    FIGURE_COUNT
};
