"""What a day costs in a store that is a year old, over what it costs on day 40."""
