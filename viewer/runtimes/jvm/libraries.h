// What a finding means in the JDK and in well-known libraries.
#pragma once

#include "model/model.h"

const char *java_releaser(const struct site *site);
bool java_shares_cause(const struct site *site, const struct stack *stack, const struct site *other,
                       const struct stack *other_stack);
char *java_remark(const struct finding_part *part);
