// The recorder of `tenure record`, which waits for any process that has its address file.
#pragma once

#include "recorder/recorder.h"

// Listens at the address that the file holds from an earlier run, if that is safe, so that what
// was given that address still gets through. Otherwise writes a new one there.
bool standing_listen(struct recorder *recorder, GError **error);
