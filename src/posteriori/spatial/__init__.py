"""What a pixel's neighbours add to its features and to its posteriors."""
