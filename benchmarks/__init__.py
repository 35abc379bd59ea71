"""Each benchmark is run by `make -s bench-NAME`, and prints one JSON object last."""
