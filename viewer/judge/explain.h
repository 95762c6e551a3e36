// Puts the evidence behind a verdict into words.
#pragma once

#include "judge/decide.h"

// Adds whole sentences, the main one first. Call it only for what is shown.
void judgement_explain(const struct judgement *judgement, const struct timeline *timeline,
                       GStrvBuilder *sentences);

// For steady growth that is no leak yet: the seconds until it would have weight or make a pile, at
// its present rate. Negative if that would not make it one.
double judgement_wait_s(const struct judgement *judgement, const struct timeline *timeline);
