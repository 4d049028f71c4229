"""Fingerprints, pack ids, probe files, saved runs and recordings keep the values of commits a9310a1 and 0d746a0."""

import json
import zipfile

import numpy as np
import pytest
from PySide6.QtCore import QRectF
from support import SAMPLES_DIRECTORY

from bertology_gui.analyses import probing
from bertology_gui.analyses.heads.serialization import load_built_in_heads, save_heads_result
from bertology_gui.app.projects.run_serialization import build_request, restore_result, serialize_run
from bertology_gui.engine.core import Engine
from bertology_gui.formats.corpus import open_corpus
from bertology_gui.formats.packs.reader import open_pack
from bertology_gui.plotting.canvas import Canvas, build_polyline
from bertology_gui.plotting.export.recording import record_figure, replay_figure
from bertology_gui.plotting.figure import Figure
from bertology_gui.probes.store import load_probes
from bertology_gui.progress import NULL_PROGRESS
from bertology_gui.resources import get_resource_path
from bertology_gui.storage.projects.project_file import read_project

CONTRACTS_DIRECTORY = SAMPLES_DIRECTORY / "contracts"


@pytest.fixture(scope="module")
def engine():
    return Engine(str(CONTRACTS_DIRECTORY / "tiny-bert"), "cpu")


def list_key_paths(document, prefix=""):
    """Return the paths of all keys of nested JSON objects, in their order."""
    key_paths = []
    if isinstance(document, dict):
        for key, value in document.items():
            key_paths += [f"{prefix}/{key}", *list_key_paths(value, f"{prefix}/{key}")]
    return key_paths


def test_the_model_fingerprint_is_unchanged(engine):
    assert engine.fingerprint == "d396e6ce137d1292b48622bd4ea5bb8b"


def test_pack_id_checksums_and_manifest_bytes_are_unchanged():
    pack_path = SAMPLES_DIRECTORY / "format-1.bertology-pack"
    with open_pack(pack_path) as reader, zipfile.ZipFile(pack_path) as archive:
        manifest = reader.manifest
        assert manifest.to_bytes() == archive.read("bertology-pack.json")
    assert manifest.pack_id == "be6df5647500"
    assert [item.checksum[:8] for item in manifest.items] == ["d90c081d", "c38bd383", "30ffd9f8", "7ef34ae8"]


@pytest.mark.parametrize("file_name", ["upos-probes.safetensors", "tree-probes.safetensors"])
def test_a_probe_file_is_rewritten_with_identical_bytes(file_name):
    assert load_probes(CONTRACTS_DIRECTORY / file_name).to_bytes() == (CONTRACTS_DIRECTORY / file_name).read_bytes()


@pytest.mark.usefixtures("short_training")
def test_new_probes_have_the_released_keys_and_settings(engine, tmp_path):
    result = probing.run(engine, probing.ProbingRequest(open_corpus([CONTRACTS_DIRECTORY / "trees.conllu"]), "upos"))
    result.probes.save_file(tmp_path / "new.safetensors")
    actual_probes = load_probes(tmp_path / "new.safetensors")
    expected = load_probes(CONTRACTS_DIRECTORY / "upos-probes.safetensors")
    assert actual_probes.tensors.keys() == expected.tensors.keys()
    assert list_key_paths(actual_probes.metadata) == list_key_paths(expected.metadata)
    for key in ("fingerprint", "data", "settings", "classes"):
        assert actual_probes.metadata[key] == expected.metadata[key]


@pytest.mark.parametrize(("run_index", "probes_name"), [(0, "upos-probes.safetensors"), (1, "tree-probes.safetensors")])
def test_a_saved_run_is_restored_and_serialized_unchanged(engine, run_index, probes_name):
    project, blobs, _ = read_project(CONTRACTS_DIRECTORY / "format-2-all-views.bertology")
    document = blobs.load_document(project.run_blobs[run_index])
    request = build_request(
        document, open_corpus([CONTRACTS_DIRECTORY / "trees.conllu"]), CONTRACTS_DIRECTORY / probes_name
    )
    result = restore_result(engine, request, document, CONTRACTS_DIRECTORY / probes_name, NULL_PROGRESS)
    window_keys = ("model", "corpus_checksum", "probes", "is_in_use")
    expected = {key: value for key, value in document.items() if key not in window_keys}
    assert json.dumps(serialize_run(request, result)) == json.dumps(expected)


def test_a_built_in_head_analysis_is_saved_unchanged(tmp_path):
    expected = json.loads((get_resource_path("heads") / "bert-base-cased.json").read_bytes())
    expected["provenance"].setdefault("heads_off", [])
    save_heads_result(load_built_in_heads(expected["fingerprint"]), tmp_path / "heads.json")
    assert json.dumps(json.loads((tmp_path / "heads.json").read_bytes())) == json.dumps(expected)


def test_stored_keyword_names_of_draw_commands_are_unchanged(qapp):
    def draw_figure(canvas: Canvas):
        area = QRectF(0, 0, 10, 10)
        canvas.draw_text(1, 2, "owl", font_size=9, colour="#111111", alignment="centre", is_bold=True, angle=90)
        canvas.draw_rect(area, fill_colour="#222222", outline_colour="#333333", corner_radius=3, line_width=2)
        canvas.draw_path(
            build_polyline([(0, 0), (5, 5)]), colour="#444444", line_width=2, dashes=(4, 2), fill_colour="#555555"
        )
        canvas.draw_image(area, np.zeros((1, 1, 3), np.uint8))
        canvas.draw_points(area, np.array([[5.0, 5.0]]), ["#666666"], np.array([0]), radius=1)

    drawings = json.loads(json.dumps(record_figure(Figure("Title", draw_figure, list, "Caption", "Methods"), False)))
    rectangle = {"rect": [0, 0, 10, 10]}
    assert list(drawings[0]) == ["width", "is_grey", "bounds", "strokes"]
    assert drawings[0]["strokes"] == [
        ["text", [1, 2, "owl"], {"size": 9, "colour": "#111111", "align": "centre", "bold": True, "angle": 90}],
        ["box", [rectangle], {"fill": "#222222", "outline": "#333333", "radius": 3, "width": 2}],
        [
            "path",
            [{"path": [[0, 0, 0], [1, 5, 5]]}],
            {"colour": "#444444", "width": 2, "dashes": [4, 2], "fill": "#555555"},
        ],
        ["picture", [rectangle, {"array": ["u", [1, 1, 3], "AAAA"]}], {}],
        [
            "points",
            [rectangle, {"array": ["f", [1, 2], "AACgQAAAoEA="]}, ["#666666"], {"array": ["i", [1], "AAAAAA=="]}],
            {"radius": 1},
        ],
    ]
    assert not replay_figure(drawings, 600, False, True).bounds.isEmpty()
