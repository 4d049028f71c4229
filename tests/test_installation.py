"""The package's imports at launch, and the contents of its wheel."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[1]


def test_window_opens_before_torch_is_imported():
    program = (
        "import sys\n"
        "from PySide6.QtCore import QSettings\n"
        "from PySide6.QtWidgets import QApplication\n"
        "from bertology_gui.app.launch import MainWindow\n"
        "application = QApplication([])\n"
        "MainWindow(QSettings('', QSettings.Format.IniFormat)).show()\n"
        "print('torch' in sys.modules, 'transformers' in sys.modules)"
    )
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert process.stdout.split() == ["False", "False"]


def test_wheel_contains_all_files_and_runs_outside_the_checkout(tmp_path, bert_engine):
    source_directory = tmp_path / "source"
    shutil.copytree(
        REPOSITORY_ROOT,
        source_directory,
        ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "dist", "tests"),
    )
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "--no-deps", "-q", "-w", tmp_path, source_directory], check=True
    )
    site_directory = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site_directory)
    for directory, installed_directory in (
        ("bertology_gui", "bertology_gui"),
        ("resources", "bertology_gui/resources"),
    ):
        expected_paths = [
            path.relative_to(source_directory / directory) for path in (source_directory / directory).rglob("*.*")
        ]
        assert [path for path in expected_paths if not (site_directory / installed_directory / path).exists()] == []

    program = (
        "from bertology_gui.__main__ import main; from bertology_gui.resources import get_resource_path; "
        "print(get_resource_path()); main()"
    )
    process = subprocess.run(
        [sys.executable, "-c", program, "tree", "Owls hunt.", "--out", "tree.svg"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(site_directory)},
        capture_output=True,
        text=True,
    )
    assert process.stdout.strip() == str(site_directory / "bertology_gui" / "resources")
    assert ">nsubj<" in (tmp_path / "tree.svg").read_text("utf-8")
