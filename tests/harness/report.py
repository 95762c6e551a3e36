"""Picks things out of a JSON report."""


def functions(site):
    """The names in a site's stack, innermost first."""
    return [frame["function"] for frame in site["stack"]]


def sites(report, function=None, *, kind=None, under=None, verdict=None):
    """The sites of a whole report, or of one of its processes, that match all that is given.

    `function` is the innermost frame, and `under` is any frame. C++ parameter lists are ignored.
    """

    def matches(site):
        names = [(name or "").split("(")[0] for name in functions(site)]
        return (
            (function is None or names[:1] == [function])
            and (under is None or under in names)
            and kind in (None, site["kind"])
            and (verdict is None or verdict == site["verdict"])
        )

    processes = report.get("processes", [report])
    return [site for process in processes for site in process["sites"] if matches(site)]


def live(found):
    """The handles and the bytes that these sites hold together."""
    return sum(site["live"] for site in found), sum(site["live_bytes"] for site in found)
