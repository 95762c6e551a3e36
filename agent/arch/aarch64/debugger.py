"""What the script of `tenure attach` needs to know of the processor. See arch/arch.h and stop.h."""

import ctypes
import errno
import re
from pathlib import Path

import gdb

SYS_CLOSE, SYS_FUTEX = 57, 98
SECOND_ARGUMENT, THREAD_POINTER, VECTOR_WORD = "$x1", "$tpidr", "$v0.d.s[0]"
SVC = 0xD4000001
PTRACE_SETREGSET, NT_ARM_SYSTEM_CALL = 0x4205, 0x404


def register(name: str) -> int:
    return int(gdb.parse_and_eval(f"(long)${name}"))


def is_call_at(address: int) -> bool:
    return int(gdb.parse_and_eval(f"*(unsigned *){address}")) == SVC


def waiting_call() -> int:
    return register("x8") if is_call_at(register("pc")) else -1


def interrupted_call() -> int:
    failed = register("x0") == -errno.EINTR and is_call_at(register("pc") - 4)
    return register("x8") if failed else -1


def set_call(thread_id: int, number: int) -> None:
    value = ctypes.c_int(number)
    vector = (ctypes.c_size_t * 2)(ctypes.addressof(value), ctypes.sizeof(value))
    arguments = PTRACE_SETREGSET, thread_id, NT_ARM_SYSTEM_CALL, ctypes.addressof(vector)
    ctypes.CDLL(None).ptrace(*map(ctypes.c_long, arguments))


def restart_call() -> None:
    thread_id, number = gdb.selected_thread().ptid[1], register("x8")
    status = Path(f"/proc/{thread_id}/status").read_text(errors="replace")
    masks = dict(re.findall(r"^(SigPnd|ShdPnd|SigBlk|SigCgt):\s*(\w+)", status, re.MULTILINE))
    own, shared, blocked, caught = (int(mask, 16) for mask in masks.values())
    if (own | shared) & caught & ~blocked:
        return  # A handler is about to run, so the call has rightly failed.
    set_call(thread_id, number)
    try:
        fields = Path(f"/proc/{thread_id}/syscall").read_text().split()
    finally:
        set_call(thread_id, -1)
    if fields[0] == str(number):
        gdb.execute(f"set $x0 = {fields[1]}")
        gdb.execute("set $pc = $pc - 4")
