"""For hosts that show text as Markdown, which would turn `__init__.py` into a bold `init.py`."""

import re


def code_block(text: str) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}\n{text}\n{fence}"
