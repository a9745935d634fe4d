"""Fuzzing is left out of ./run test, so this keeps its seeds from rotting."""

from pathlib import Path

from fuzz.seeds import MAKERS


def test_every_target_has_a_row():
    assert sorted(MAKERS) == sorted(path.stem for path in Path(__file__).parent.glob("fuzz_*.c"))


def test_every_maker_gives_seeds():
    makers = {make for row in MAKERS.values() for make in row}
    assert [make for make in makers if not any(list(make()))] == []
