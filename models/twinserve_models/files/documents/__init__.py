"""Documents that are translated whole: each format gives its prose, and takes it back."""
