"""A folder's assignments, from the line in a work file to the line in a results file."""
