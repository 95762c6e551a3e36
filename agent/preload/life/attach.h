// The agent's entry points for a program that is already running. Each returns NULL, or why it
// failed.
#pragma once

// `handle` is the agent's, from dlopen. `settings` stands in for the environment during the call.
const char *tenure_attach(void *handle, char **settings);

// For a program that is too idle to finish a detach by its own calls.
const char *tenure_finish_detach(void);
