"""Packaging, with a few small files instead of the frozen program. packaging/check.py tests real builds."""

import json
import os
import pkgutil
import re
import subprocess
import sys
import tarfile
import zipfile
from dataclasses import replace
from importlib.metadata import distribution, requires

import pytest
from installers import contents, linux, macos, notices, windows
from installers.common import NOTICES_FILE_NAME, Build

import bertology_gui
from bertology_gui.engine.architectures import ARCHITECTURES

requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs a Linux shell")


def write_file(path, text="x"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def standard_build(tmp_path):
    build = Build(tmp_path / "work", output_directory=tmp_path)
    write_file(build.frozen_directory / "bertology", "#!/bin/sh\n").chmod(0o700)
    write_file(build.frozen_directory / "_internal" / "torch" / "a$b.dll")
    write_file(build.frozen_directory.with_suffix(".app") / "Contents" / "Frameworks" / "Python")
    write_file(build.frozen_directory.with_suffix(".app") / "Contents" / "Resources" / "icon")
    write_file(build.work_directory / NOTICES_FILE_NAME)
    return build


@pytest.fixture
def workshop_build(standard_build, tmp_path):
    return replace(
        standard_build, pack_directory=write_file(tmp_path / "bert.bertology-pack" / "models" / "weights").parents[1]
    )


@requires_linux
def test_linux_archive_is_world_executable_and_installs_a_desktop_entry(workshop_build, tmp_path):
    (workshop_build.frozen_directory / "_internal" / "link").symlink_to("torch/a$b.dll")
    (artifact_path,) = linux.create_artifacts(workshop_build)
    with tarfile.open(artifact_path) as archive:
        assert archive.getmember("BERTology/bertology").mode == 0o755
        assert archive.getmember("BERTology/_internal/link").issym()
        archive.extractall(tmp_path / "my $tick", filter="data")
    program_directory = tmp_path / "my $tick" / "BERTology"
    data_directory = tmp_path / "share"
    assert (program_directory / "_internal" / "packs" / "bert.bertology-pack" / "models" / "weights").is_file()

    environment = os.environ | {"XDG_DATA_HOME": str(data_directory)}
    subprocess.run([program_directory / "add-to-menu.sh"], env=environment, check=True)
    desktop_entry = (data_directory / "applications" / "bertology.desktop").read_text()
    assert re.findall("^Exec=(.*)", desktop_entry, re.MULTILINE) == [rf'"{tmp_path}/my \\$tick/BERTology/bertology" %f']
    subprocess.run([program_directory / "add-to-menu.sh", "--remove"], env=environment, check=True)
    assert list(data_directory.rglob("bertology*")) == []


def test_only_workshop_zip_contains_the_pack(standard_build, workshop_build):
    standard_names = set(zipfile.ZipFile(windows.create_zip(standard_build)).namelist())
    workshop_names = set(zipfile.ZipFile(windows.create_zip(workshop_build)).namelist())
    assert f"BERTology/{NOTICES_FILE_NAME}" in standard_names
    assert workshop_names - standard_names == {"BERTology/_internal/packs/bert.bertology-pack/models/weights"}


def test_uninstaller_removes_exactly_the_installed_files(standard_build):
    removal_lines = (
        windows.format_file_macros(standard_build.list_files()).partition("!macro RemoveFiles\n")[2].splitlines()
    )
    assert removal_lines == [
        rf'Delete "$INSTDIR\{NOTICES_FILE_NAME}"',
        r'Delete "$INSTDIR\_internal\torch\a$$b.dll"',
        r'Delete "$INSTDIR\bertology"',
        r'RMDir "$INSTDIR\_internal\torch"',
        r'RMDir "$INSTDIR\_internal"',
        'RMDir "$INSTDIR"',
        "!macroend",
    ]


@pytest.fixture
def package_for_macos(tmp_path, monkeypatch):
    """Return a function that packages a build with stubs of Apple's tools, and returns their logged calls."""

    def create_disk_image(build, status="Accepted", **credentials):
        log_path = write_file(tmp_path / "log", "")
        response = json.dumps({"status": status, "id": "7"})
        for tool in ("codesign", "hdiutil", "xcrun"):
            write_file(
                tmp_path / "bin" / tool, f"#!/bin/sh\necho {tool} $1 $2 $3 >>{log_path}; echo '{response}'"
            ).chmod(0o755)
        for name, value in {"PATH": str(tmp_path / "bin"), **credentials}.items():
            monkeypatch.setenv(name, value)
        macos.create_artifacts(build)
        return [re.sub(r" \S*/\S*", "", line) for line in log_path.read_text().splitlines()]

    return create_disk_image


@requires_linux
def test_app_is_signed_with_its_pack_and_notarized_only_with_credentials(package_for_macos, workshop_build):
    unsigned_calls = ["codesign --force --sign -", "codesign --verify --deep --strict", "hdiutil create -ov -volname"]
    assert package_for_macos(workshop_build) == unsigned_calls
    assert (
        workshop_build.work_directory / "volume/BERTology.app/Contents/Frameworks/packs/bert.bertology-pack/models"
    ).is_dir()
    assert package_for_macos(workshop_build, MACOS_SIGNING_IDENTITY="Us", MACOS_NOTARY_PROFILE="ours") == [
        "codesign --force --sign Us",
        *unsigned_calls[1:],
        "codesign --sign Us --timestamp",
        "xcrun notarytool submit",
        "xcrun stapler staple",
    ]
    with pytest.raises(SystemExit, match="“Invalid”"):
        package_for_macos(workshop_build, "Invalid")


def test_supported_architectures_and_all_tokenizers_are_bundled():
    required_modules = set(contents.list_model_modules(is_required=True))
    for name in (name.replace("-", "_") for name in (*ARCHITECTURES, "bart")):
        assert f"transformers.models.{name}.modeling_{name}" in required_modules
    assert "transformers.models.albert.tokenization_albert" in required_modules
    assert (
        "transformers.models.albert.modeling_albert"
        in set(contents.list_model_modules(is_required=False)) - required_modules
    )


def test_every_nested_module_is_bundled_and_pandas_is_excluded():
    module_names = {module.name for module in pkgutil.walk_packages(bertology_gui.__path__, "bertology_gui.")}
    assert "bertology_gui.engine.core" in module_names
    assert module_names <= set(contents.list_package_modules())
    assert "pandas" in contents.EXCLUDED_MODULES


def test_every_requirement_has_a_licence_text():
    names = [
        re.match(r"[\w-]+", requirement)[0] for requirement in requires("bertology") if "extra ==" not in requirement
    ]
    indirect_names = ["tokenizers", "shiboken6", "pydantic_core", "annotated-types", "typing-inspection"]
    text = notices.format_notices(
        notices.build_package_notice(distribution(name)) for name in (*names, *indirect_names)
    )
    assert "GNU LESSER GENERAL PUBLIC LICENSE" in text
    assert "A licence given above for PySide6_Essentials" in text
    with pytest.raises(SystemExit, match="no licence text for mystery"):
        notices.format_notices([("mystery", [])])
