"""Runs commands in Docker containers or Kubernetes pods, with the files and credentials needed."""
