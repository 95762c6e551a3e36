"""Run by gdb for `tenure attach`: loads the agent into a process, at a moment when that is safe.

Reads ATTACH_PID, ATTACH_LIBRARY, ATTACH_ENTRY and the TENURE_* settings from the environment, and
prints its verdict: "tenure-attach: ok", or "tenure-attach: " and the obstacle.
"tenure-attach-loading" comes before the first call into the process.

While one thread makes a call, the others run, so locks that they hold are released. The danger is
a lock that the calling thread holds itself.
"""

import contextlib
import ctypes
import mmap
import os
import re
import runpy
import signal
import struct
import time
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import gdb

machine = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("debugger.py"))))

PID = int(os.environ["ATTACH_PID"])
PATIENCE_S = 5
STACK_NEEDED_BYTES = 64 << 10
MAX_FRAMES = 300
FAULTS = 1 << signal.SIGSEGV - 1 | 1 << signal.SIGTRAP - 1
LIBC = "libc.so.6"
AGENT = Path(os.environ["ATTACH_LIBRARY"]).name
STARTING_FRAMES = 3  # The C library has up to so many at the bottom of every stack.
FUTEX_WAIT_BITSET = 9  # Conditions, semaphores and joins. The C library's own locks use another.
PTRACE_SETOPTIONS = 0x4200
TRACE_ALL_BUT_VFORK = 0x1 | 0x2 | 0x8 | 0x10  # PTRACE_O_TRACE: SYSGOOD, FORK, CLONE and EXEC.


class Obstacle(Exception):
    pass


def evaluate(expression: str) -> int:
    return int(gdb.parse_and_eval(f"(long)({expression})"))


def each_thread() -> Iterator[gdb.InferiorThread]:
    for thread in sorted(gdb.selected_inferior().threads(), key=lambda thread: thread.num):
        thread.switch()
        yield thread


def restart_interrupted_calls() -> None:
    """A stop fails epoll_wait and a few others with EINTR. Only a handler should do that."""
    chosen = gdb.selected_thread()
    for _ in each_thread():
        with contextlib.suppress(gdb.error):  # The thread may be exiting.
            if machine.interrupted_call() not in {-1, machine.SYS_CLOSE}:
                machine.restart_call()
    chosen.switch()


def hide_vforks() -> None:
    """gdb stops the other threads for a vfork, and in the middle of a call never restarts them."""
    for thread in gdb.selected_inferior().threads():
        arguments = PTRACE_SETOPTIONS, thread.ptid[1], 0, TRACE_ALL_BUT_VFORK
        ctypes.CDLL(None).ptrace(*map(ctypes.c_long, arguments))


def call(function: str | int, *arguments: int) -> int:
    types = ", ".join("long" for _ in arguments) or "void"
    values = ", ".join(f"{argument}L" for argument in arguments)
    try:
        return evaluate(f"((long (*)({types})){function})({values})")
    finally:
        restart_interrupted_calls()


def object_at(address: int) -> str:
    """Empty for the program itself."""
    return Path(gdb.solib_name(address) or "").name


def frames() -> Iterator[gdb.Frame]:
    frame = gdb.newest_frame()
    for _ in range(MAX_FRAMES):
        yield frame
        if not (frame := frame.older()):
            return


def is_loading() -> bool:
    return any(
        object_at(frame.pc()).startswith("ld-linux") or frame.name() == "dl_iterate_phdr"
        for frame in frames()
    )


def is_waiting() -> bool:
    number = machine.waiting_call()
    if number == machine.SYS_FUTEX:
        return evaluate(machine.SECOND_ARGUMENT) & 0x7F == FUTEX_WAIT_BITSET
    return number >= 0


def has_room_on_own_stack() -> bool:
    """A coroutine's stack, or a signal handler's, may be tiny."""
    pointer, control_block = evaluate("$sp"), evaluate(machine.THREAD_POINTER)
    for line in Path(f"/proc/{PID}/maps").read_bytes().splitlines():
        start, end = (int(bound, 16) for bound in line.split()[0].split(b"-"))
        if start <= pointer < end:
            roomy = start + STACK_NEEDED_BYTES < pointer < control_block < end
            return roomy or line.endswith(b"[stack]")
    return False


def would_lose_fault_handler(thread: gdb.InferiorThread) -> bool:
    """gdb works by faults, and the kernel removes the handler of one that is blocked."""
    status = Path(f"/proc/{PID}/task/{thread.ptid[1]}/status").read_text(errors="replace")
    blocked, caught = re.findall(r"^Sig(?:Blk|Cgt):\s*(\w+)", status, re.MULTILINE)
    return bool(int(blocked, 16) & int(caught, 16) & FAULTS)


def may_hold_allocator_lock() -> bool:
    allocator = object_at(evaluate("&malloc"))
    stack = list(frames())
    if any(frame.type() == gdb.SIGTRAMP_FRAME for frame in stack):
        return True
    objects = [object_at(frame.pc()) for frame in stack]
    if allocator == AGENT:  # It was preloaded, and stands before the true one.
        rivals = (Path(each.filename).name for each in gdb.objfiles())
        allocator = next((name for name in rivals if "alloc" in name), LIBC)
    if not is_waiting():
        return not {allocator, LIBC, AGENT}.isdisjoint(objects[:1] + objects[:-STARTING_FRAMES])
    if allocator:
        return allocator != LIBC and allocator in objects
    return any(re.search("alloc|arena|SpinLock", frame.name() or "") for frame in stack)


def choose_thread() -> bool:
    """Selects a thread that can call dlopen now, the main one if possible."""
    if any(is_loading() for _ in each_thread()):
        return False
    return any(
        has_room_on_own_stack()
        and not would_lose_fault_handler(thread)
        and not may_hold_allocator_lock()
        for thread in each_thread()
    )


def check_registers_can_be_restored() -> None:
    """An old gdb cannot write a new processor's vector state, and would find out too late."""
    register = machine.VECTOR_WORD
    value = evaluate(register)
    try:
        gdb.execute(f"set {register} = {value ^ 1}")
    except gdb.error as error:
        raise Obstacle(f"gdb is too old for this processor ({error}); upgrade it") from error
    gdb.execute(f"set {register} = {value}")


def text_at(address: int) -> str:
    return gdb.parse_and_eval(f"(char *){address}").string(errors="replace")


@contextlib.contextmanager
def placed(texts: list[bytes]) -> Iterator[list[int]]:
    """Copies texts into the process, and yields where: each one, then a list of them all."""
    list_bytes = 8 * (len(texts) + 1)
    body = b"".join(text + b"\0" for text in texts)
    size = list_bytes + len(body)
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    start = call("mmap", 0, size, mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, 0)
    if start == -1:
        raise Obstacle("it is out of memory")
    try:
        places = [
            start + list_bytes + sum(len(t) + 1 for t in texts[:i]) for i in range(len(texts))
        ]
        image = struct.pack(f"{len(texts) + 1}Q", *places, 0) + body
        gdb.selected_inferior().write_memory(start, image)
        yield [*places, start]
    finally:
        call("munmap", start, size)


def load_agent() -> None:
    settings = [b"=".join(item) for item in os.environb.items() if item[0].startswith(b"TENURE_")]
    with placed(
        [os.environb[b"ATTACH_LIBRARY"], os.environb[b"ATTACH_ENTRY"], *settings]
    ) as places:
        handle = call("dlopen", places[0], os.RTLD_NOW)
        entry = handle and call("dlsym", handle, places[1])
        if not entry:
            raise Obstacle(f"it cannot load the agent: {text_at(call('dlerror'))}")
        if refusal := call(entry, handle, places[-1] + 2 * 8):
            raise Obstacle(text_at(refusal))


def load_agent_keeping_errno() -> None:
    place = call("__errno_location")
    saved = bytes(gdb.selected_inferior().read_memory(place, 4))
    try:
        load_agent()
    finally:
        gdb.selected_inferior().write_memory(place, saved)


def attach() -> None:
    deadline = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline:
        try:
            machine.prepare_to_stop(PID)
            gdb.execute(f"attach {PID}")
        except gdb.error as error:
            remedy = "run as root, or with CAP_SYS_PTRACE in a container"
            raise Obstacle(
                f"gdb cannot stop it ({str(error).splitlines()[-1]}); {remedy}"
            ) from error
        try:
            restart_interrupted_calls()
            if choose_thread():
                check_registers_can_be_restored()
                hide_vforks()
                print("tenure-attach-loading", flush=True)
                load_agent_keeping_errno()
                return
        finally:
            gdb.execute("detach")
        time.sleep(0.02)
    raise Obstacle("no thread came to a point where it could safely load a library; try again")


def has_ended() -> bool:
    with contextlib.suppress(PermissionError):
        return not Path(f"/proc/{PID}/exe").exists()
    return False


def prepare() -> None:
    for command in (
        "set debuginfod enabled off",
        "set debug-file-directory",
        "set auto-load no",
        "set libthread-db-search-path",
        "set backtrace past-main on",
        "set unwindonsignal on",
        "handle all nostop noprint pass",
        "handle SIGINT nostop noprint pass",
        f"file /proc/{PID}/exe",  # The slow part, so it comes before the process is stopped.
        "set language c",
    ):
        gdb.execute(command, to_string=True)


try:
    prepare()
    attach()
    print("tenure-attach: ok")
except (Obstacle, gdb.error) as obstacle:
    cause = "it has ended" if has_ended() else str(obstacle)
    print("tenure-attach:", *cause.split())
