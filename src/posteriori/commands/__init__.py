"""One function for each command: options in, result out."""
