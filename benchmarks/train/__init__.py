"""The training loop beside a plain Keras `fit`, on either Keras back end."""
