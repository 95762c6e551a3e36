// The SQL that defines a recording.
#pragma once

enum {
    RECORDING_APPLICATION_ID = 0x54454e55, // "TENU"
    RECORDING_VERSION = 1,
};

// Element N takes a recording from version N to version N + 1; an empty file has version 0.
extern const char *const recording_migrations[RECORDING_VERSION];

// Run after the migrations. It replaces the views of any earlier version.
extern const char recording_views[];
