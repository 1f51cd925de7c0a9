"""Times whole processes beside git. See docs/performance.md."""
