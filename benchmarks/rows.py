"""Printing a Markdown table, row by row."""


def show(*cells):
    print("|", *(f"{c:.3g} |" if isinstance(c, float) else f"{c} |" for c in cells), flush=True)


def heading(*titles):
    show(*titles)
    show(*["---"] * len(titles))
