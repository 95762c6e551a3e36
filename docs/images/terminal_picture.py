"""Draws what `tmux capture-pane -e` printed, cell by cell, as a terminal would."""

import re

from PIL import Image, ImageDraw, ImageFont

Colour = tuple[int, int, int]
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 19, 10
BACKGROUND: Colour = (22, 24, 29)
FOREGROUND: Colour = (218, 221, 226)
BLOCKS = "▁▂▃▄▅▆▇█"
SEQUENCE = re.compile(r"\x1b\[([\d;]*)m|([^\x1b])")


def palette(number: int) -> Colour:
    """The colours of xterm."""
    if number < 16:
        return (205 * (number & 1), 205 * (number >> 1 & 1), 205 * (number >> 2 & 1))
    if number >= 232:
        return (8 + 10 * (number - 232),) * 3
    steps = ((number - 16) // 36, (number - 16) // 6 % 6, (number - 16) % 6)
    return tuple(55 + 40 * step if step else 0 for step in steps)


class Style:
    def __init__(self) -> None:
        self.apply([0])

    def apply(self, codes: list[int]) -> None:
        while codes:
            code = codes.pop(0)
            if code == 0:
                self.colours, self.bold = [FOREGROUND, BACKGROUND], False
            elif code in (1, 22):
                self.bold = code == 1
            elif code in (38, 48):
                self.colours[code // 10 - 3] = palette(codes[1])
                del codes[:2]
            elif code in (39, 49):
                self.colours[code // 10 - 3] = (FOREGROUND, BACKGROUND)[code // 10 - 3]
            elif 30 <= code < 48:
                self.colours[code // 10 - 3] = palette(code % 10)


def draw_terminal(capture: str, columns: int) -> Image.Image:
    lines = capture.splitlines()
    size = (columns * CELL_WIDTH + 2 * MARGIN, len(lines) * CELL_HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, BACKGROUND)
    draw = ImageDraw.Draw(image)
    fonts = [ImageFont.truetype(f"DejaVuSansMono{face}.ttf", 15) for face in ("", "-Bold")]
    style = Style()
    for row, line in enumerate(lines):
        left, top = MARGIN, MARGIN + row * CELL_HEIGHT
        for codes, character in SEQUENCE.findall(line):
            if not character:
                style.apply([int(code or 0) for code in codes.split(";")])
                continue
            right, bottom = left + CELL_WIDTH - 1, top + CELL_HEIGHT - 1
            draw.rectangle((left, top, right, bottom), style.colours[1])
            if character in BLOCKS:
                height = round((BLOCKS.index(character) + 1) * CELL_HEIGHT / len(BLOCKS))
                draw.rectangle((left, bottom - height + 1, right, bottom), style.colours[0])
            else:
                draw.text((left, top), character, style.colours[0], fonts[style.bold])
            left += CELL_WIDTH
    return image
