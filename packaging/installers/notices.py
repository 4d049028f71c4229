"""Generating the third-party notices: the licence of everything that the frozen program contains."""

import json
import platform
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, distributions
from pathlib import Path

from installers.common import APP_NAME, PACKAGING_DIRECTORY, ROOT, VERSION, capture_stdout

_LICENCE_FILE_PATTERN = re.compile(r"(?i)\.dist-info/(licenses/|licen[cs]e|copying|notice)")
_QT_NOTICE = (
    "Qt and PySide are used unchanged, under the GNU LGPL, version 3. They are separate files, in the folder PySide6,\n"
    "and you may replace them. Their source code, with the licences of the code that they include, is published by\n"
    "The Qt Company at https://download.qt.io/official_releases/."
)
# These wheels carry no licence text.
_FALLBACK_LICENCES_BY_PACKAGE = {
    "kernels": ["Apache-2.0.txt"],
    "tokenizers": ["Apache-2.0.txt"],
    "pyside6_essentials": ["LGPL-3.0.txt", "GPL-3.0.txt"],
    "shiboken6": ["LGPL-3.0.txt", "GPL-3.0.txt"],
}

# A component's title, and its licence texts.
LicenceNotice = tuple[str, list[str]]


def _read_texts(*files: Path) -> list[str]:
    return [file.read_text("utf-8", "replace").strip() for file in files if file.is_file() and file.suffix != ".rtf"]


def _list_package_files(package: Distribution) -> list[Path]:
    return [Path(str(file.locate())) for file in package.files or ()]


def build_package_notice(package: Distribution) -> LicenceNotice:
    """Return the licence texts in the package's metadata, or else those in packaging/licences."""
    licence_paths = [file for file in _list_package_files(package) if _LICENCE_FILE_PATTERN.search(file.as_posix())]
    fallback_paths = [
        PACKAGING_DIRECTORY / "licences" / name for name in _FALLBACK_LICENCES_BY_PACKAGE.get(package.name.lower(), ())
    ]
    return f"{package.name} {package.version}", _read_texts(*(licence_paths or fallback_paths))


def _iter_debian_notices(libraries: Iterable[Path]) -> Iterator[LicenceNotice]:
    """Yield the copyright file of each Debian package that provides one of `libraries`."""
    patterns = [f"*/{library.parent.name}/{library.name}" for library in libraries]
    package_names = {
        line.partition(":")[0] for line in capture_stdout("dpkg-query", "--search", *patterns).splitlines()
    }
    for package_name in sorted(package_names):
        copyright_path = Path("/usr/share/doc", package_name, "copyright")
        referenced_paths = re.findall(
            r"/usr/share/common-licenses/[\w.\-]*\w", copyright_path.read_text("utf-8", "replace")
        )
        title = capture_stdout("dpkg-query", "--show", "--showformat=${source:Package} ${source:Version}", package_name)
        yield f"{package_name}, from the package {title}", _read_texts(copyright_path, *map(Path, referenced_paths))


def _iter_python_notices(sources: set[Path]) -> Iterator[LicenceNotice]:
    """Yield the notices of the interpreter, and of the `sources` that come from conda or from the system."""
    python_prefix = Path(sys.base_prefix)
    licence_paths = [*python_prefix.glob("LICENSE*.txt"), *Path(sysconfig.get_path("stdlib")).glob("LICENSE.txt")]
    yield f"Python {platform.python_version()}", _read_texts(*licence_paths)
    for record in (json.loads(path.read_bytes()) for path in sorted(python_prefix.glob("conda-meta/*.json"))):
        if record["name"] != "python" and not sources.isdisjoint(python_prefix / file for file in record["files"]):
            texts = _read_texts(*sorted(Path(record["extracted_package_dir"], "info", "licenses").rglob("*")))
            yield f"{record['name']} {record['version']}", texts or [f"Licence: {record['license']}"]
    if sys.platform == "linux":
        yield from _iter_debian_notices(path for path in sources if path.parent.name == "x86_64-linux-gnu")


def format_notices(notices: Iterable[LicenceNotice]) -> str:
    """Return the text of the notices file. A licence that several components share appears once."""
    notices = list(notices)
    sections = []
    titles_by_text: dict[str, str] = {}
    for title, texts in notices:
        if not texts:
            sys.exit(f"There is no licence text for {title}. Add it in {Path(__file__).name}.")
        paragraphs = dict.fromkeys(
            f"A licence given above for {titles_by_text[text]} applies." if text in titles_by_text else text
            for text in texts
        )
        titles_by_text = dict.fromkeys(texts, title) | titles_by_text
        sections.append(f"{'=' * 100}\n{title}\n{'=' * 100}\n\n" + f"\n\n{'-' * 100}\n\n".join(paragraphs))
    titles = "\n".join(f"  {title}" for title, _ in notices)
    header = f"{APP_NAME} {VERSION} contains the following, each under its own licence.\n\n{titles}\n\n{_QT_NOTICE}"
    return "\n\n".join([header, *sections]) + "\n"


def write_notices(path: Path, bundled_files: Iterable[str]) -> None:
    """Write the notices for every package that provides one of `bundled_files`."""
    sources = set(map(Path, bundled_files))
    # PyInstaller's launcher is in the program, though not among its modules.
    packages = (
        package
        for package in distributions()
        if package.name == "pyinstaller" or not sources.isdisjoint(_list_package_files(package))
    )
    notices = [
        (
            "The probes",
            _read_texts(ROOT / "resources" / "probes" / "CREDITS.md", ROOT / "resources" / "probe-data.toml"),
        ),
        ("Noto Sans", _read_texts(ROOT / "resources" / "fonts" / "OFL.txt")),
        *sorted(
            (build_package_notice(package) for package in packages if package.name != "bertology"),
            key=lambda notice: notice[0].lower(),
        ),
        *_iter_python_notices(sources),
    ]
    path.write_text(format_notices(notices), encoding="utf-8")
