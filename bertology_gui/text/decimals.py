"""Typographic formatting of decimal numbers."""


def format_decimal(value: float, decimal_places: int = 2) -> str:
    """Format `value` with a Unicode minus sign, and with no sign if it rounds to zero."""
    return f"{value:z.{decimal_places}f}".replace("-", "−")
