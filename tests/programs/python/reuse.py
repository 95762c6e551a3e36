"""Each `keep_` function takes only what another line has left on a free list."""

import collections
import ctypes
import os
import sys

COUNT = 150_000
ballast = [str(number) for number in range(60_000)]  # Sampling starts with the third arena.
kept = []


def make_dict(number):
    return {"a": number, "b": number}


def make_list(number):
    return [number, number]


def make_tuple(number):
    return number, number, number


def make_float(number):
    return number * 0.5 + (number * 0.25 + number * 0.125)


def make_int(number):
    return (number + 1000) + ((number + 2000) + (number + 3000))


def keep_dict(number):
    kept.append({"id": number})


def keep_list(number):
    kept.append([number])


def keep_tuple(number):
    kept.append((number, None, None))


def keep_float(number):
    kept.append(float(number))


def keep_int(number):
    kept.append(-1000 - number)


def at_once(make, keep):
    for _ in range(COUNT):
        make(7)
        keep(7)


def much_later(make, keep):
    recent = collections.deque(maxlen=3000)
    for _ in range(COUNT):
        recent.append(make(7))
        keep(7)


def drop_watched_dicts():
    """A deep nest of them must not overflow the stack, nor end the following of other dicts."""
    api, types = ctypes.pythonapi, set()

    @ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int, *[ctypes.c_void_p] * 3)
    def watch(_event, address, _key, _value):
        types.add(ctypes.c_void_p.from_address(address + 8).value)
        return 0

    for callback, depth in (watch, 10), (api.PyErr_Occurred, 100_000):
        watcher, nest = api.PyDict_AddWatcher(callback), None
        for _ in range(depth):
            nest = {"inner": nest}
            api.PyDict_Watch(watcher, ctypes.py_object(nest))
        del nest
        api.PyDict_ClearWatcher(watcher)
    assert types == {id(dict)}


if sys.version_info >= (3, 12):
    drop_watched_dicts()
for kind in "dict", "list", "tuple", "float", "int":
    for when in at_once, much_later:
        when(globals()[f"make_{kind}"], globals()[f"keep_{kind}"])
os._exit(0)
