"""Makes docs/screenshot.png: the real Pi's screen, while a scripted model fixes a bug in a small project.

Run it from the repository's root: python -m scripts.screenshot
"""

import tempfile
from pathlib import Path

import matplotlib
import pyte
from PIL import Image, ImageDraw, ImageFont

from tests.driver import ROOT, Model, Pi, say, script, stage
from tests.driver.terminal import Terminal

_FONTS = Path(matplotlib.get_data_path()) / "fonts/ttf"
_FONT_SIZE, _CELL_WIDTH, _CELL_HEIGHT, _MARGIN = 25, 15, 31, 24
_BACKGROUND, _FOREGROUND = "#17181c", "#dcdfe4"

_SOURCE = '''\
import re

UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def parse_duration(text):
    """Seconds in a text such as "1h30m"."""
    parts = re.findall(r"(\\d+)(m|s|h|ms)", text)
    return sum(int(n) * UNITS[unit] for n, unit in parts)
'''
_TESTS = """\
import pytest

import durations


@pytest.mark.parametrize("text, seconds", [("45s", 45), ("2m", 120), ("1h30m", 5400), ("250ms", 0.25)])
def test_units(text, seconds):
    assert durations.parse_duration(text) == seconds
"""
_TURNS = (
    stage('return await src.find("def parse_duration");'),
    stage(
        'const edits = [{ oldText: "(m|s|h|ms)", newText: "(ms|m|s|h)" }];\n'
        'await tools.edit({ path: "durations.py", edits });\n'
        'return await sh("pytest -q");'
    ),
    say("Fixed: `m` matched before `ms`, so 250ms was read as 250 minutes. All 4 tests pass."),
)


def picture(screen: pyte.Screen) -> Image.Image:
    """The screen's cells, down to the last row that has any."""
    rows = max(number for number, row in enumerate(screen.display, 1) if row.strip())
    size = (screen.columns * _CELL_WIDTH + 2 * _MARGIN, rows * _CELL_HEIGHT + 2 * _MARGIN)
    image = Image.new("RGB", size, _BACKGROUND)
    draw = ImageDraw.Draw(image)
    fonts = [ImageFont.truetype(_FONTS / f"DejaVuSansMono{style}.ttf", _FONT_SIZE) for style in ("", "-Bold")]
    for row in range(rows):
        for column in range(screen.columns):
            cell = screen.buffer[row][column]
            ink, paper = _colour(cell.fg, _FOREGROUND), _colour(cell.bg, _BACKGROUND)
            if cell.reverse:
                ink, paper = paper, ink
            x, y = _MARGIN + column * _CELL_WIDTH, _MARGIN + row * _CELL_HEIGHT
            draw.rectangle((x, y, x + _CELL_WIDTH - 1, y + _CELL_HEIGHT - 1), paper)
            draw.text((x, y), cell.data, ink, fonts[cell.bold])
    return image


def _colour(name: str, default: str) -> str:
    """Pi's themes give every colour in hex."""
    return default if name == "default" else f"#{name}"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, Model(script(*_TURNS, pause=2)) as model:
        home = Path(folder).resolve()  # Pi's footer then shows the project as ~/durations
        env = {"HOME": str(home), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        pi = Pi(home / "agent", home / "durations", model, env=env)
        pi.add_retype()
        pi.configure("settings.json", theme="dark", quietStartup=True)
        (pi.cwd / "durations.py").write_text(_SOURCE)
        (pi.cwd / "test_durations.py").write_text(_TESTS)
        with Terminal(pi, columns=92, rows=49) as terminal:
            terminal.submit('parse_duration("250ms") returns 15000. Fix it.')
            terminal.expect("All 4 tests pass")
            terminal.expect_gone("Working")
            terminal.expect("4 passed")
            picture(terminal.screen).save(ROOT / "docs/screenshot.png", optimize=True)


if __name__ == "__main__":
    main()
