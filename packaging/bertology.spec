# The PyInstaller spec for all platforms. build.py runs it, in an environment that holds only what the program needs.
import os
import sys
from functools import partial
from importlib.metadata import requires
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files

sys.path.append(SPECPATH)
from installers import contents, icons, notices
from installers.common import APP_NAME, NOTICES_FILE_NAME, VERSION

if sys.platform == "linux" and any(requirement.startswith(("nvidia", "cuda")) for requirement in requires("torch")):
    sys.exit("This torch is the CUDA build, of several GB. Point PIP_EXTRA_INDEX_URL at PyTorch's index of CPU builds.")

work_directory = Path(DISTPATH).parent
icon = icons.render_icons(work_directory / "icons").get(sys.platform)

package_modules = contents.list_package_modules()
analysis = Analysis(
    ["launch.py"],
    # Some of the program's modules, and all architectures, are imported by name.
    hiddenimports=[*package_modules, *contents.LAZY_MODULES, *contents.list_model_modules(is_required=True)],
    excludes=[*contents.EXCLUDED_MODULES, *contents.list_model_modules(is_required=False)],
    datas=collect_data_files("bertology_gui") + collect_data_files("kernels", includes=["**/*.json"]),
)
missing_modules = set(package_modules) - {name for name, _, _ in analysis.pure}
if missing_modules:
    sys.exit(f"These modules are not installed: {sorted(missing_modules)}. Check package-data in pyproject.toml.")

entries = contents.remove_unused_files(analysis.binaries + analysis.datas)
if sys.platform == "linux":
    entries = contents.remove_unlinked_libraries(entries)
bundled_files = [source for _, source, type_code in [*analysis.pure, *entries] if type_code != "DATA"]
notices.write_notices(work_directory / NOTICES_FILE_NAME, bundled_files)
if sys.platform == "linux":
    entries = contents.strip_libraries(entries, work_directory / "stripped")

identity = os.environ.get("MACOS_SIGNING_IDENTITY") or None
create_executable = partial(
    EXE, PYZ(analysis.pure), analysis.scripts, exclude_binaries=True, codesign_identity=identity
)
if sys.platform == "win32":
    # A Windows program is either for a console or for a window. Under one name the two share a .pkg file with all the
    # Python code, and a terminal prefers .com to .exe.
    window_executable = create_executable(name=APP_NAME, console=False, icon=icon, append_pkg=False)
    console_executable = create_executable(name="console", console=True, icon=icon, append_pkg=False)
    console_entry = (f"{APP_NAME}.com", console_executable.name, "EXECUTABLE")
    collection = COLLECT(window_executable, [console_entry], entries, name=APP_NAME)
else:
    collection = COLLECT(create_executable(name="bertology", console=sys.platform == "linux"), entries, name=APP_NAME)

if sys.platform == "darwin":
    BUNDLE(
        collection,
        name=f"{APP_NAME}.app",
        icon=icon,
        version=VERSION,
        bundle_identifier="org.bertology.BERTology",
        info_plist={"LSApplicationCategoryType": "public.app-category.education", "LSMinimumSystemVersion": "14.0"},
    )
