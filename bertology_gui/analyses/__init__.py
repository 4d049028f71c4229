"""One package for each analysis, with its Request, `run`, spec, plots and views."""
