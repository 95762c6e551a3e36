// Whose code a JVM's frames and sites are, and how Java releases things. See struct runtime.
#pragma once

#include "model/model.h"

bool java_claims(const struct frame *frame, enum frame_role *role);
enum provenance java_provenance(const struct site *site, const struct stack *head);
