"""What every part of rankloop shares: config, store, stored records, NDCG and errors."""
