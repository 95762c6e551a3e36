// The settings of a recording. Each is an option of `tenure run` and a TENURE_* variable, which is
// how it reaches the agent and the recorder. A new setting needs a field here and a row in the
// table.
#pragma once

#include "ledger/control.h"
#include "support/error.h"

enum { SETTINGS_OLD_AFTER_TICKS = 15, SETTINGS_MIN_TICK_US = 10000, SETTINGS_SCAN_NEVER = -1 };

enum exit_scan { EXIT_SCAN_IF_SMALL, EXIT_SCAN_ALWAYS, EXIT_SCAN_NEVER };

struct settings {
    char *output; // NULL for the default name.
    int64_t tick_us;
    int64_t old_after_us; // Zero for SETTINGS_OLD_AFTER_TICKS.
    enum heap_mode heap;
    GHashTable *labels;
    bool sql_literals;
    bool arguments;
    int64_t max_bytes; // Zero for no cap.
    enum exit_scan scan_at_exit;
    int64_t scan_every_us; // Zero for the default schedule, or SETTINGS_SCAN_NEVER.
    GPtrArray *followed;   // Of struct followed_pair, or NULL.
    int64_t duration_us;   // Zero for as long as the process runs.
    bool quiet;
};

struct setting {
    const char *option;
    char short_option;
    const char *variable;
    const char *placeholder; // NULL for a switch, whose variable is set to 1.
    const char *help;
    bool (*parse)(struct settings *settings, const char *text, GError **error);
    bool repeatable; // Its variable joins the values with commas.
    // If set, turns the option's value into the variable's, or fails with NULL.
    char *(*expand)(const char *value, GError **error);
};

// Ends with a row whose `option` is NULL.
extern const struct setting setting_table[];

extern const char *const heap_mode_names[HEAP_OFF + 1];

// The defaults.
struct settings *settings_new(void);
void settings_free(struct settings *settings);

// Applies the TENURE_* variables in `environment`. An empty one counts as unset. The error names
// the first that is wrong; the others are applied all the same.
bool settings_read_environment(struct settings *settings, char **environment, GError **error);

uint32_t settings_old_after_ticks(const struct settings *settings);

typedef struct settings Settings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_free)
