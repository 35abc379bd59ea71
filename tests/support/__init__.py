"""What the tests share: a small site, real servers, and hosts."""
