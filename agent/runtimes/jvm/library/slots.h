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
    uint64_t bytes;
    bool waiting; // For the reply to a request.
};

// Fills the slot that `tag` names, or else a new one. Returns its tag, or zero.
jlong slots_open(jlong tag, struct opening opening);

// The same, for an object whose tag is `tag`, which it then sets. It calls JVMTI.
jlong slots_follow(jobject object, jlong tag, struct opening opening);
jlong slots_tag_of(jobject object); // Zero for NULL.

// KIND_NONE if there is no such slot.
enum kind slots_kind(jlong tag);

void slots_relabel(jlong tag, const char *label);

// The reply to its request has begun.
void slots_answered(jlong tag);
bool slots_is_waiting(jlong tag);
void slots_note_waiter(jlong tag, uint32_t site, uint32_t thread);

// An object that is lent to many at once has a child for each user. One of KIND_NONE is unnamed.
// The first finds the last such that this thread opened. The second closes the last child that this
// thread opened, or else the last unnamed one, or else the last of all.
jlong slots_unnamed_child(jlong tag);
void slots_close_child(jlong tag);

// Called once a second, returns how many more leases have stayed open for a few seconds.
uint32_t slots_count_old_leases(void);

// Between these two, each object that is still reachable is named to slots_reached. Other buffers
// are then closed, and other old leases count as collected. The second returns the bytes of the
// buffers that are left.
void slots_begin_search(void);
void slots_reached(jlong tag);
uint64_t slots_end_search(void);

// Closing a connection closes its statements.
void slots_close(jlong tag);

// The object has gone without being closed.
void slots_collected(jlong tag);
