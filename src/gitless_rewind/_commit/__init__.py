"""Turning a session's work into a commit on a new branch of the user's repository."""
