"""Where classified blocks go."""
