"""Trees from scikit-learn, and imitations of other models."""
