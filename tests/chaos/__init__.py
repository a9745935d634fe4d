"""The chaos test: seeded faults against a lab of its own, and an audit of what jankd made of them."""
