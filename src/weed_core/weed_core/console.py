"""Where progress and messages go, so that standard output holds results only."""

from rich.console import Console

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
