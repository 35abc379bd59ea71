"""How often the holdback rolls back a level model, and how soon a worse one."""
