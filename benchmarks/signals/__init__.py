"""What co-view vectors, Smart Pricing and the stages of Experiences are worth in the sandbox."""
