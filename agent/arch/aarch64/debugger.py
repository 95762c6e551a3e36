"""What the script of `tenure attach` needs to know of the processor. See arch/arch.h and stop.h."""

import contextlib
import errno
import re
from pathlib import Path

import gdb

SYS_CLOSE, SYS_FUTEX = 57, 98
SECOND_ARGUMENT, THREAD_POINTER, VECTOR_WORD = "$x1", "$tpidr", "$v0.d.s[0]"
SVC = 0xD4000001
WAITS = {22, 137, 441}  # epoll_pwait, rt_sigtimedwait and epoll_pwait2.

# By thread: its line of /proc/ID/syscall, and its other registers when it was first stopped there.
sleeps: dict[int, list[int]] = {}
saved_registers: dict[int, list[int]] = {}


def register(name: str) -> int:
    return int(gdb.parse_and_eval(f"(long)${name}"))


def is_call_at(address: int) -> bool:
    return int(gdb.parse_and_eval(f"*(unsigned *){address}")) == SVC


def waiting_call() -> int:
    return register("x8") if is_call_at(register("pc")) else -1


def interrupted_call() -> int:
    failed = register("x0") == -errno.EINTR and is_call_at(register("pc") - 4)
    return register("x8") if failed else -1


def prepare_to_stop(pid: int) -> None:
    sleeps.clear()
    saved_registers.clear()
    for path in Path(f"/proc/{pid}/task").glob("*/syscall"):
        with contextlib.suppress(OSError, ValueError):  # It has ended, or is running.
            sleeps[int(path.parent.name)] = [int(word, 0) for word in path.read_text().split()]


def restart_call() -> None:
    thread_id, number = gdb.selected_thread().ptid[1], register("x8")
    status = Path(f"/proc/{thread_id}/status").read_text(errors="replace")
    masks = dict(re.findall(r"^(SigPnd|ShdPnd|SigBlk|SigCgt):\s*(\w+)", status, re.MULTILINE))
    own, shared, blocked, caught = (int(mask, 16) for mask in masks.values())
    if (own | shared) & caught & ~blocked:
        return  # A handler is about to run, so the call has rightly failed.
    before = sleeps.get(thread_id, [])
    names = "x8", "x1", "x2", "x3", "x4", "x5", "sp", "pc"
    saved = [register(f"x{n}") for n in range(19, 31)]
    if (
        number in WAITS
        and before[:1] + before[2:] == [register(name) % 2**64 for name in names]
        and saved_registers.setdefault(thread_id, saved) == saved
    ):
        gdb.execute(f"set $x0 = {before[1]:#x}")
        gdb.execute("set $pc = $pc - 4")
