"""The ``wbm`` command."""
