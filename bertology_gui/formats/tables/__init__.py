"""Reading and writing delimited text and workbooks."""
