"""What an input is, how it is read in blocks, and how labels are laid on it."""
