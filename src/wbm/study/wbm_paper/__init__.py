"""The paper on Wasserstein Batch Matching, by Dakhmouche, Lunati and Gorji."""
