"""Runs the libFuzzer targets of this folder."""
