"""The command that shows, limits or clears the cache of word vectors."""

import sys
from argparse import Namespace

from bertology_gui.cli.arguments import Commands, add_command
from bertology_gui.formats.tables.output import Table, write_csv
from bertology_gui.probes import cache


def add_commands(commands: Commands) -> None:
    parser = add_command(commands, "cache", run_cache_command, "show, limit or clear the stored word vectors")
    parser.add_argument("--limit", type=float, metavar="GB")
    parser.add_argument("--clear", action="store_true")


def run_cache_command(options: Namespace) -> None:
    """Apply --limit and --clear, then print the cache's size and limit in GB, and its directory."""
    if options.limit is not None:
        cache.set_cache_limit(options.limit)
    vector_cache = cache.VectorCache()
    if options.clear:
        vector_cache.delete_all_files()
    row = vector_cache.used_bytes / 1e9, vector_cache.limit_bytes / 1e9, str(vector_cache.directory)
    write_csv(Table(("used_gb", "limit_gb", "folder"), [row]), sys.stdout)
