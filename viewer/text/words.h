// Figures as people read them. Each function returns its text by value, so that it can be used
// within a call, as in printf("%s", words_bytes(n).text). The text is ASCII.
#pragma once

#include "ledger/kind.h"

#include <stdint.h>

struct words {
    char text[64];
};

// "812 B", "4.2 KB", "310 MB". Units are powers of 1024, as in jstat.
struct words words_bytes(double bytes);

// "41,000".
struct words words_count(int64_t count);

// "812", "4.2k", "310M": at most five columns.
struct words words_short_count(double count);

// "1 site", "12 sites".
struct words words_counted(int64_t count, const char *singular, const char *plural);

// "12,000 statements"; for a kind whose bytes are memory, "4.2 MB in 41,000 blocks".
struct words words_holding(enum kind kind, int64_t live, int64_t bytes);

// "4.2 MB" for a kind whose bytes are memory. For the others a count, of at most seven columns.
struct words words_amount(enum kind kind, int64_t amount);
struct words words_use(enum resource resource, int64_t amount);

// "42%". Only none is "0%", and only all is "100%".
struct words words_percent(int64_t part, int64_t whole);

// "250 ms", "4.2 s", "14 min", "3 h 20 min", "12 d 4 h".
struct words words_duration(double seconds);

// "+4.2 MB/h" for a kind whose bytes are memory, "+1,200/h" for the others.
struct words words_rate(enum kind kind, double live_per_hour, double bytes_per_hour);

// "2027-01-02 05:31:39", in local time, from microseconds since 1970.
struct words words_time(int64_t at);
