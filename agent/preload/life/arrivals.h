// Keeps the agent in step with the objects that are loaded.
#pragma once

// The caller holds the loader's lock, or is a constructor.
void arrivals_notice(void);
