// The libraries whose handles are followed by the names of their classes: a row for each method
// that reports. JDBC, which goes by interfaces, is in probes.c.
#pragma once

#include "runtimes/jvm/library/bytecode/code.h"
#include "runtimes/jvm/library/jvm.h"

// Those up to CALL_HAS_ENDED are reported as their methods return, and the rest on entry.
enum call_action {
    CALL_LENDS,  // The subject becomes a lease.
    CALL_ASKS,   // Likewise, and it waits for a reply.
    CALL_SHARES, // The subject is lent once more.
    CALL_COUNTS, // It has one more user, which is no lease unless CALL_SHARES follows.
    CALL_MAKES_BUFFER,
    CALL_MAKES_LOADER,
    CALL_MAKES_ERROR,
    CALL_HAS_ENDED, // As CALL_ENDS.
    CALL_ANSWERS,   // The subject's reply has begun.
    CALL_UNSHARES,  // One of its borrowers is done with it.
    CALL_ENDS,      // All of them are.
    CALL_ALLOCATES, // The JVM is about to call malloc.
};

// Objects are named by paths: see paths.h.
struct library_call {
    const char *library; // Its sites' acquirer. Nothing is lent unless its end can be seen.
    const char *class_name;
    const char *method;
    enum call_action action;
    const char *subject;
    const char *host; // These two make the label. What is shared has the class of `host`.
    const char *port;
    const char *descriptor;  // If the method has overloads that are not meant.
    const char *only_while;  // Once this is null, the subject holds nothing.
    const char *unless_from; // A caller whose calls do not count.
    bool is_lent_once;       // Another thread may end it before it is lent.
};

extern const struct library_call library_calls[];

bool libraries_list(const char *class_name);

// As method_chooser. It adds the row's bit to `rows`, for libraries_note_placed.
bool libraries_choose(const char *class_name, const char *method, const char *descriptor,
                      struct insertion *insertion, uint64_t *rows);
void libraries_note_placed(uint64_t rows);

// False for a version of the library whose methods have other names.
bool libraries_see_end(const struct library_call *call);

// Has the JVM report again those of its own classes that are listed. Returns whether it did.
bool libraries_change_loaded(JNIEnv *env);
