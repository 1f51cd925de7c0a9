"""Every difference between operating systems."""
