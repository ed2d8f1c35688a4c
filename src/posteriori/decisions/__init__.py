"""What to do about the scores: priors, rules and thresholds."""
