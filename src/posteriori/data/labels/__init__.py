"""The class and the independent group of each labelled case."""
