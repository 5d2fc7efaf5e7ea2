"""From the command line and config.txt to settings."""
