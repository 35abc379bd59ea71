"""What erasure and retention share: how guests' data leaves the store, and what lies around it."""
