import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts/includes.py"


def test_a_circle_through_a_source_file_fails_the_lint(tmp_path):
    def check(files):
        for name, headers in files.items():
            (tmp_path / name).write_text("".join(f'#include "{header}"\n' for header in headers))
        done = subprocess.run([sys.executable, SCRIPT, "circles", *files], cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stderr

    files = {"a.c": ["a.h", "b.h"], "a.h": [], "b.h": ["c.h"], "c.h": [], "c.c": ["c.h"], "d.c": ["a.h", "c.h"]}
    assert check(files) == (0, "")
    assert check({**files, "c.c": ["c.h", "a.h"]}) == (1, "These include each other in a circle: a, b, c\n")
