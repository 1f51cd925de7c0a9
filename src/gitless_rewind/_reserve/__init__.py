"""Copies of what the store does not cover: see docs/reserve.md."""
