"""Fuzzes the parsers. docs/contributing.md says how."""
