"""The public Python API, which `bertology_gui` exports: a thin typed layer over the specs."""
