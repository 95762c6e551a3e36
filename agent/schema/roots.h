// The roots of blocks that a scan could call neither reachable nor lost.
#pragma once

#define ROOT_NAME_MOVING "pointers that moved during the scan"
#define ROOT_NAME_UNREAD_REGISTERS "no pointer in memory, but perhaps a register"
