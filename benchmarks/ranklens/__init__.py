"""RankLens, from its one file to the pages that a host serves."""
