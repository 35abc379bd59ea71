"""The built-in checks. Every module here has one, named `check`, and is found by being here."""
