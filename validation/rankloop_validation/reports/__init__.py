"""Self-contained HTML pages: they load nothing, so they open from a store, a mail or a disk."""
