"""What is claimed: each figure of the papers and of robust WBM, with its runs and claims."""
