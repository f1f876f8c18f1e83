"""Sizes in bytes, as messages write them."""

_UNITS = (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10))


def format_size(size: float) -> str:
    """With about three digits: "512 B", "3.4 KiB", "64 MiB"."""
    for unit, scale in _UNITS:
        if abs(scaled := size / scale) >= 1:
            return f"{scaled:,.0f} {unit}" if abs(scaled) >= 100 else f"{scaled:.3g} {unit}"
    return f"{size:.0f} B"
