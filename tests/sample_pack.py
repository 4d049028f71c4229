"""A pack of format 1, which every later release must open, and helpers that alter it. Its model has 14 tokens."""

import json
import zipfile
from pathlib import Path

from bertology_gui.framework.pack_contents import build_file_source, make_pack

SAMPLE_PACK_PATH = Path(__file__).parent / "samples" / "format-1.bertology-pack"
WEIGHTS_MEMBER_PATH = "models/owlet/model.safetensors"
# For "the owl [MASK] .", from plain transformers.
PROBABILITY_OF_THE = 0.4797952


def extract_sample_pack(parent_directory):
    """Extract the sample pack into `parent_directory`, and return the pack's directory."""
    pack_directory = parent_directory / "owls.bertology-pack"
    with zipfile.ZipFile(SAMPLE_PACK_PATH) as archive:
        archive.extractall(pack_directory)
    return pack_directory


def flip_bit(path):
    """Corrupt one bit near the end of the file, leaving its size unchanged."""
    content = bytearray(path.read_bytes())
    content[-5] ^= 1
    path.write_bytes(content)


def edit_manifest(pack_directory, modify_manifest):
    manifest = json.loads((pack_directory / "bertology-pack.json").read_bytes())
    modify_manifest(manifest)
    (pack_directory / "bertology-pack.json").write_text(json.dumps(manifest))


def read_file_tree(directory):
    """Return the content of each file under `directory` by its path, except for lock files."""
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file() and path.name != ".lock"}


def write_text_file(path, text="good,bad\nOwls hoot.,Owls hoots.\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def create_lesson_pack(source_directory, lesson_text, pack_directory, *extra_sources):
    """Make a pack titled “Mine” in `pack_directory`, with one lesson and `extra_sources`."""
    lesson_source = build_file_source("lessons", [write_text_file(source_directory / "one.md", lesson_text)])
    return make_pack("Mine", [lesson_source, *extra_sources], pack_directory, as_directory=True)
