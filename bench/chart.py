"""The chart of lookup times, drawn from the first table of the `rivals` section."""

OURS, THEIRS = "#1d4ed8", "#9ca3af"
LABELS, PANEL, LONGEST_BAR, TOP, ROW = 210, 185, 125, 62, 22  # in pixels


def text(x: float, y: float, content: str, attributes: str = "") -> str:
    return f'<text x="{x:g}" y="{y:g}"{attributes}>{content}</text>'


def nanoseconds(cell: str) -> float:
    number, unit = cell.split()
    return float(number) * {"ns": 1, "µs": 1000}[unit]


def draw(tables: str) -> str:
    heading, _, *rows = [[cell.strip().replace("`", "") for cell in line.strip("|").split("|")]
                         for line in tables.split("\n\n")[0].splitlines()]
    parts = [text(12, 22, f"Time per lookup at {heading[0]}, hashing included; each panel has "
                  "its own scale", ' font-size="15"')]
    parts += [text(LABELS - 8, TOP + i * ROW + 12, row[0], ' text-anchor="end"')
              for i, row in enumerate(rows)]
    for panel, column in enumerate(range(1, 4)):
        x = LABELS + panel * PANEL
        longest = max(nanoseconds(row[column]) for row in rows)
        parts.append(text(x, TOP - 10, heading[column], ' font-weight="bold"'))
        for i, row in enumerate(rows):
            y, length = TOP + i * ROW, round(LONGEST_BAR * nanoseconds(row[column]) / longest, 1)
            colour = OURS if row[0].startswith("hashring") else THEIRS
            parts += [f'<rect x="{x}" y="{y}" width="{length}" height="15" fill="{colour}"/>',
                      text(x + length + 5, y + 12, row[column])]
    width, height = LABELS + 3 * PANEL + 10, TOP + len(rows) * ROW + 6
    return (f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" '
            f'width="{width}" font-family="sans-serif" font-size="12">\n'
            f'<rect width="{width}" height="{height}" fill="#fff"/>\n' +
            "\n".join(parts) + "\n</svg>\n")
