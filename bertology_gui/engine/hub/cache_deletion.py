"""Deleting one revision of a model from the Hugging Face cache, which other programs share."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

lazy from huggingface_hub import scan_cache_dir

from bertology_gui.errors import InputError

if TYPE_CHECKING:
    from huggingface_hub import DeleteCacheStrategy


@dataclass(frozen=True)
class RevisionDeletion:
    """A planned deletion. `freed_bytes` excludes files that the repository's other revisions also use."""

    snapshot_directory: Path
    freed_bytes: int
    remaining_revision_count: int
    strategy: DeleteCacheStrategy

    def delete_files(self) -> None:
        """Delete the revision's files, and raise InputError if its snapshot remains."""
        # The strategy only logs a failure to delete.
        self.strategy.execute()
        if self.snapshot_directory.exists():
            raise InputError(f"Cannot delete {self.snapshot_directory}. Check its permissions.")


def plan_deletion(snapshot_directory: Path) -> RevisionDeletion:
    """Return what deleting CACHE/REPOSITORY/snapshots/REVISION involves, without deleting anything."""
    repository_directory = snapshot_directory.parent.parent
    cache = scan_cache_dir(repository_directory.parent)
    repository = next(
        (
            cached_repository
            for cached_repository in cache.repos
            if cached_repository.repo_path.name == repository_directory.name
        ),
        None,
    )
    if repository is None:
        raise InputError(
            f"The cache entry {repository_directory} is damaged, so nothing was deleted. Delete it by hand."
        )
    # A fork, or the same model under its short name, can have the same commit hash.
    strategy = replace(cache, repos=frozenset([repository])).delete_revisions(snapshot_directory.name)
    return RevisionDeletion(snapshot_directory, strategy.expected_freed_size, len(repository.revisions) - 1, strategy)
