// Puts a thread's Python frames in the place of the interpreter's native ones: see runtime.h.
#pragma once

#include "preload/stack/runtime.h"

uint64_t python_stack_key(struct thread *thread, uint32_t site);
uint32_t python_continue_site(struct thread *thread, const uintptr_t *frame, enum kind kind,
                              uint32_t site);
