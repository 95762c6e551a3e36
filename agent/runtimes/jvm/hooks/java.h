// In a JVM, native stacks end at the first Java frame. This continues them.
#pragma once

#include "preload/loader/hook.h"
#include "preload/stack/runtime.h"
#include "runtimes/jvm/bridge.h"

// NULL if the JVM gives no stacks.
INTERNAL _Atomic(java_stack_reader *) java_read_stack;

INTERNAL struct runtime java_runtime;
INTERNAL struct library java_virtual_machine;
INTERNAL struct image java_libc;
INTERNAL struct image java_loader;

void java_expect_block(const struct runtime_stack *stack);

// While Thread.start runs, its caller's stack: inside the JVM, it is too late to ask.
INTERNAL PER_THREAD const struct java_stack *java_starting_thread;
