"""Keeps the user's git repositories in the reserve, and puts back what a session did to them."""
