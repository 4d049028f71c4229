"""Importing users' tables: inferring a plan, checking that it is plausible, and asking the user where it is not."""
