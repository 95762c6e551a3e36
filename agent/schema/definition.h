// The SQL that defines a recording.
#pragma once

enum {
    RECORDING_APPLICATION_ID = 0x54454e55, // "TENU"
    RECORDING_VERSION = 3,
};

extern const char recording_tables[];

// Run after the tables are made or upgraded. It replaces the views of any earlier version.
extern const char recording_views[];
