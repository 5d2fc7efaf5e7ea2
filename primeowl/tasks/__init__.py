"""The mathematics of each kind of work, on any engine. Nothing here touches a file."""
