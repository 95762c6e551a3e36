// The model's things as JSON, with null for what is unknown. Each returns a new reference.
#pragma once

#include "model/model.h"

#include <jansson.h>

json_t *json_of_frame(const struct frame *frame);
json_t *json_of_stack(const struct stack *stack);

// Without its sites, which must be loaded.
json_t *json_of_process(const struct process *process);

// Without its frames, and with only its oldest handles.
json_t *json_of_site(const struct site *site, const struct stack *stack, guint most_handles);

json_t *json_of_finding(const struct finding *finding);

// Without its findings.
json_t *json_of_conclusion(const struct conclusion *conclusion);
