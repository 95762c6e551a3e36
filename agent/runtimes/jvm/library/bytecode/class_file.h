// Rewrites a class file so that some of its methods call the receiver. It adds no member.
#pragma once

#include "runtimes/jvm/library/bytecode/code.h"

#define RECEIVER_CLASS "java/lang/TenureReceiver"
#define RECEIVER_FIELD "instance"
#define RECEIVER_METHOD "note"
#define RECEIVER_DESCRIPTOR "(Ljava/lang/Object;Ljava/lang/Object;Ljava/lang/Object;I)V"

// Returns whether an instance method is to call the receiver and, if so, says how.
typedef bool method_chooser(const char *name, const char *descriptor, struct insertion *insertion,
                            void *context);

// The output is empty if no method was chosen, and has failed in any doubt.
struct output class_file_rewrite(struct input input, method_chooser *choose, void *context);
