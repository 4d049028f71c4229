"""The program's icon in each platform's format."""

from pathlib import Path

from PIL import Image
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

from bertology_gui.resources import get_resource_path


def render_icons(output_directory: Path) -> dict[str, str]:
    """Write the icons to `output_directory`. Return the path for each `sys.platform` that embeds an icon."""
    output_directory.mkdir(parents=True, exist_ok=True)
    reader = QImageReader(str(get_resource_path("icons", "bertology.svg")))
    reader.setScaledSize(QSize(1024, 1024))
    reader.read().save(str(output_directory / "bertology.png"))
    paths_by_platform = {
        "win32": str(output_directory / "bertology.ico"),
        "darwin": str(output_directory / "bertology.icns"),
    }
    icon = Image.open(output_directory / "bertology.png").convert("RGBA")
    for path in paths_by_platform.values():
        icon.save(path)
    # For the last page of the Windows installer, in its proportions.
    sidebar = Image.new("RGB", (328, 628), "#e6f1f7")
    sidebar_icon = icon.resize((192, 192))
    sidebar.paste(sidebar_icon, (68, 68), sidebar_icon)
    sidebar.save(output_directory / "sidebar.bmp")
    return paths_by_platform
