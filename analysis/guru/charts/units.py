"""Numbers with their units, as charts and tables write them."""


def count_text(count: float) -> str:
    for limit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(count) >= 0.9995 * limit:
            return f"{count / limit:.3g}{suffix}"
    return f"{count:.0f}"


def byte_unit(size_bytes: float, at_least: int = 2) -> tuple[int, str]:
    """The largest unit of which that many bytes are `at_least` so many."""
    for shift, name in ((30, "GiB"), (20, "MiB"), (10, "KiB")):
        if size_bytes >= at_least << shift:
            return 1 << shift, name
    return 1, "B"


def bytes_text(size_bytes: int) -> str:
    unit, name = byte_unit(size_bytes, at_least=1)
    value = size_bytes / unit
    return f"{value:.3g} {name}" if value < 100 else f"{value:.0f} {name}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
