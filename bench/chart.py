"""The chart of lookup times, drawn from the `ring` section's table."""
import re

COLOURS = {"binary search": "#9ca3af", "branch-free search": "#c7cbd1", "hashring": "#1d4ed8",
           "XXH3 % N": "#93b4e0"}
GROUP = (r"`get_node`, (\d+ nodes) \| ([\d.]+) ns \| binary search: ([\d.]+) ns.*\n"
         r".*branch-free search: ([\d.]+) ns.*\n.*N`: ([\d.]+) ns")


def draw(table: str) -> str:
    groups = [(title, [float(each) for each in (branching, branch_free, ours, modulo)])
              for title, ours, branching, branch_free, modulo in re.findall(GROUP, table)]
    longest = max(max(times) for _, times in groups)
    parts, y = [], 36
    for title, times in groups:
        parts.append(f'<text x="12" y="{y + 12}" font-weight="bold">{title}</text>')
        for (name, colour), time in zip(COLOURS.items(), times):
            width = 400 * time / longest
            parts += [f'<text x="240" y="{y + 12}" text-anchor="end">{name}</text>',
                      f'<rect x="248" y="{y}" width="{width:.1f}" height="15" fill="{colour}"/>',
                      f'<text x="{254 + width:.1f}" y="{y + 12}">{time:g} ns</text>']
            y += 18
        y += 12
    return (f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 {y}" width="720" '
            'font-family="sans-serif" font-size="13">\n'
            f'<rect width="720" height="{y}" fill="#fff"/>\n'
            '<text x="12" y="20" font-size="15">Time per lookup, hashing included</text>\n' +
            "\n".join(parts) + "\n</svg>\n")
