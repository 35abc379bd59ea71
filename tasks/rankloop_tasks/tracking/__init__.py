"""Copies runs, and which model is live, to MLflow. The store stays the truth."""
