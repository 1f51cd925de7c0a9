"""Keeping a store small, sound and portable."""
