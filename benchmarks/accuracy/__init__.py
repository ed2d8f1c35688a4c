"""The default's accuracy on public data, beside a random forest's."""
