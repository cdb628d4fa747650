"""One run: its config and identity, and how it is built, trained, scored and recorded."""
