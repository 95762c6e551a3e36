// The Java objects that are open, and which connection each statement is of. Any thread may call.
//
// An object's JVMTI tag names its slot. It is odd, unlike a class's, and stays safe to use after
// the slot has been closed, when it names nothing.
#pragma once

#include "runtimes/jvm/library/jvm.h"

struct opening {
    enum kind kind; // KIND_NONE for a connection that is only known as its statements' parent.
    uint32_t site;
    enum ledger_label_format format;
    const char *label;
    jlong parent;
};

// Fills the slot that `tag` names, or else a new one. Returns its tag, or zero.
jlong slots_open(jlong tag, struct opening opening);

// KIND_NONE if there is no such slot.
enum kind slots_kind(jlong tag);

void slots_relabel(jlong tag, const char *label);

// Closing a connection closes its statements.
void slots_close(jlong tag);

// The object has gone without being closed.
void slots_collected(jlong tag);
