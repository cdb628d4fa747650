"""From a user's samples to a ranked choice of loss, a saved model and predictions."""
