"""What the program stores for the user: projects, view states, lessons and downloaded corpora."""
