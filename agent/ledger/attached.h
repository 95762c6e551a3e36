#pragma once

// How the warning of a process that tenure was attached to begins. The viewer knows them by it.
#define ATTACHED_WARNING "Tenure was attached while the program ran"
