"""Selecting the modules and files of the frozen program."""

import re
import sys
from importlib.metadata import distribution
from pathlib import Path

from bertology_gui.engine.architectures import ARCHITECTURES
from installers.common import ROOT, capture_stdout, run_command

# An entry in PyInstaller's table of contents: the destination path, the source path and the type code.
TocEntry = tuple[str, str, str]

# readline is under the GPL. PyInstaller would add __main__ itself, and then never reuse its analysis.
# pandas serves only the Python API.
EXCLUDED_MODULES = [
    "PIL",
    "PyInstaller",
    "PySide6.QtNetwork",
    "hf_xet",
    "pandas",
    "pip",
    "readline",
    "tkinter",
    "__main__",
]
# These are imported on first attribute access, which PyInstaller cannot detect. pydantic has a PyInstaller hook.
LAZY_MODULES = ["scipy.linalg", "scipy.spatial", "scipy.special", "scipy.stats", "tqdm.auto"]

_ARCHITECTURE_PACKAGES = {name.replace("-", "_") for name in (*ARCHITECTURES, "bart", "auto")}
# Any model may name another architecture's tokenizer, so all of those stay, with their configurations.
_TOKENIZER_MODULE_PREFIXES = ("__init__", "tokenization_", "configuration_")
_UNUSED_FILE_PATTERN = re.compile(
    r"""
    torch/(test|include|share)/ | torch/bin/(?!torch_shm_manager) | torch/lib/.*(_test|_custom_ops|_with_compiler)\.
    # These are in the notices, and their paths are too long for Windows.
    | [^/]*\.dist-info/(licenses|sboms)/
    | PySide6/(Qt/)?translations/ | .*opengl32sw
    | PySide6/(Qt/)?plugins/(egldeviceintegrations|generic|networkinformation|tls)/
    | .*(qeglfs|qlinuxfb|qminimalegl|qvkkhrdisplay|qvnc|qgtk3|qpdf|virtualkeyboard|Qt6EglF|Qt6Network)
    | pyqtgraph/colors/maps/ | pillow-
    """,
    re.VERBOSE,
)
# The other libraries are small, or have been patched in a way that strip breaks.
_STRIPPED_LIBRARY_PREFIXES = ("libtorch_cpu.", "libtorch_python.", "libpython3.")


def _is_module_required(architecture: str, module: str) -> bool:
    return architecture in _ARCHITECTURE_PACKAGES or module.startswith(_TOKENIZER_MODULE_PREFIXES)


def list_package_modules() -> list[str]:
    """Return the name of every module of bertology_gui, at any depth, from the source tree."""
    paths = sorted((ROOT / "bertology_gui").rglob("*.py"))
    names = [".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__") for path in paths]
    # These two are installed from docs/ and resources/.
    return [*names, "bertology_gui.manual", "bertology_gui.resources"]


def list_model_modules(is_required: bool) -> list[str]:
    """Return the modules of transformers.models that the program needs, or all the others."""
    models_directory = Path(str(distribution("transformers").locate_file("transformers/models")))
    return [
        f"transformers.models.{path.parent.name}.{path.stem}".removesuffix(".__init__")
        for path in sorted(models_directory.glob("*/*.py"))
        if _is_module_required(path.parent.name, path.stem) == is_required
    ]


def remove_unused_files(toc_entries: list[TocEntry]) -> list[TocEntry]:
    return [toc_entry for toc_entry in toc_entries if not _UNUSED_FILE_PATTERN.match(Path(toc_entry[0]).as_posix())]


def remove_unlinked_libraries(toc_entries: list[TocEntry]) -> list[TocEntry]:
    """Return `toc_entries` without the Linux system libraries that nothing links to, such as GTK's or CUDA's."""
    python_prefixes = (f"{sys.prefix}/", f"{sys.base_prefix}/lib/python3")
    python_binaries = {
        source for _, source, type_code in toc_entries if type_code != "DATA" and source.startswith(python_prefixes)
    }
    linked_libraries = {*capture_stdout("ldd", *python_binaries).split()}
    return [
        (destination, source, type_code)
        for destination, source, type_code in toc_entries
        if type_code == "DATA"
        or source in python_binaries
        or destination in linked_libraries
        or destination.startswith("libpython")
    ]


def strip_libraries(toc_entries: list[TocEntry], output_directory: Path) -> list[TocEntry]:
    """Return `toc_entries`, with the largest libraries replaced by stripped copies in `output_directory`."""

    def strip_entry(destination: str, source: str, type_code: str) -> TocEntry:
        if type_code == "SYMLINK" or not Path(destination).name.startswith(_STRIPPED_LIBRARY_PREFIXES):
            return destination, source, type_code
        run_command("strip", "-o", output_directory / Path(destination).name, source)
        return destination, str(output_directory / Path(destination).name), type_code

    output_directory.mkdir(exist_ok=True)
    return [strip_entry(*toc_entry) for toc_entry in toc_entries]
