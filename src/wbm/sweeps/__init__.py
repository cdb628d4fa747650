"""Many runs: planning them, launching them, and their status and cost."""
