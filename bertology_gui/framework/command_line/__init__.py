"""What specs need to state and read command-line arguments."""
