"""Speed measurements. `make bench` runs them, and docs/performance.md reports them."""
