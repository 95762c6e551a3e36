"""What the script of `tenure attach` needs to know of the processor. See arch/arch.h."""

import errno

import gdb

SYS_CLOSE, SYS_FUTEX = 3, 202
SECOND_ARGUMENT, THREAD_POINTER, VECTOR_WORD = "$rsi", "$fs_base", "$xmm0.v2_int64[0]"
ERESTARTNOHAND = 514
INTERRUPTED = {-512, -513, -ERESTARTNOHAND, -516}  # The kernel's codes for a call to restart.


def register(name: str) -> int:
    return int(gdb.parse_and_eval(f"(long)${name}"))


def waiting_call() -> int:
    return register("orig_rax") if register("rax") in INTERRUPTED else -1


def interrupted_call() -> int:
    return register("orig_rax") if register("rax") == -errno.EINTR else -1


def prepare_to_stop(pid: int) -> None:
    """The registers hold all that a restart needs."""


def restart_call() -> None:
    gdb.execute(f"set $rax = {-ERESTARTNOHAND}")
