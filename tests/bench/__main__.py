"""Runs every benchmark, and gives each the options that it takes."""

import argparse
import subprocess
import sys
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(prog="./run bench", description=__doc__,
                                     epilog="`./run bench NAME --help` describes one benchmark.")
    parser.add_argument("--trace", action="append", default=[], metavar="FILE", help="in place of a test phone's")
    parser.add_argument("--peer", action="append", default=[], metavar="PATH", help="a trace processor to compare with")
    given = [f"--{name}={value}" for name, values in vars(parser.parse_args()).items() for value in values]
    failed = []
    for file in sorted(Path(__file__).parent.glob("[a-z]*.py")):
        command = [sys.executable, "-m", f"bench.{file.stem}"]
        # A module that only serves the others prints no usage.
        if usage := subprocess.run([*command, "--help"], stdout=subprocess.PIPE, text=True, check=True).stdout:
            print(f"\n== {file.stem} ==", flush=True)
            taken = [option for option in given if f"[{option.partition('=')[0]} " in usage]
            failed += [file.stem] * (subprocess.run([*command, *taken], check=False).returncode != 0)
    if failed:
        print(f"\nFailed, or missed a target: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
