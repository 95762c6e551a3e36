// Which methods of drivers and pools are made to report, as their classes are loaded.
#pragma once

#include "runtimes/jvm/library/jvm.h"

enum probe_event {
    EVENT_PREPARED,  // A connection returns a statement.
    EVENT_CONNECTED, // A driver or a data source returns a connection.
    EVENT_LEASED,    // A pool of HTTP connections returns one for a route.
    EVENT_EXECUTING, // A statement is given SQL.
    EVENT_CLOSING,
    EVENT_CLOSING_ITSELF, // A statement is closed by its driver, and perhaps not through close().
    EVENT_GIVING_BACK,    // A pool of HTTP connections is given one back.
    EVENT_DESCRIBED,      // A database's metadata returns a result set.
    EVENT_FIRST_CALL,     // This and the numbers after it are the rows of libraries.h.
};

struct probe {
    const char *method; // These two are patterns for fnmatch.
    const char *descriptor;
    enum probe_event event;
    unsigned makes;         // A bit for each kind that the method may return.
    const char *class_name; // NULL for any class that mentions java.sql.
};

const struct probe *probes_find(const char *class_name, const char *method, const char *descriptor);

// A bit for each event that the class has been made to report.
unsigned probes_placed_in(const char *class_name);

void JNICALL probes_on_class_file(jvmtiEnv *tools, JNIEnv *env, jclass redefined, jobject loader,
                                  const char *name, jobject domain, jint bytes,
                                  const unsigned char *file, jint *new_bytes,
                                  unsigned char **new_file);
