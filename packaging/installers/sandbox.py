"""A minimal Linux sandbox: an unprivileged user, an empty home, no network, no Python, and only base libraries."""

import os
from pathlib import Path

_LIBRARY_DIRECTORY = Path("/usr/lib/x86_64-linux-gnu")
# PyInstaller does not bundle these, since they must match the kernel or the graphics driver.
_SYSTEM_LIBRARIES = (
    *("ld-linux-x86-64.so.2", "libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1"),
    *("libz.so.1", "libEGL.so.1", "libGL.so.1", "libGLX.so.0", "libGLdispatch.so.0", "libxcb.so.1"),
)
_NOBODY_UID = 65534


def build_sandbox_command(program_directory: Path, home_directory: Path) -> list[object]:
    """Return the command that starts the program in `program_directory`, mounted like a read-only USB drive."""
    home_directory.mkdir(exist_ok=True)
    home_directory.chmod(0o777)
    shared_paths = [
        *(_LIBRARY_DIRECTORY / name for name in _SYSTEM_LIBRARIES),
        "/usr/share/X11",
        "/etc/fonts",
        "/tmp/.X11-unix",
    ]
    environment = {"HOME": "/home/student", "PATH": "/nowhere", "LANG": "C.UTF-8", "DISPLAY": os.environ["DISPLAY"]}
    setpriv_prefix = (
        ["setpriv", f"--reuid={_NOBODY_UID}", f"--regid={_NOBODY_UID}", "--clear-groups"] if os.geteuid() == 0 else []
    )
    mount_options: list[object] = []
    for path in (*shared_paths, "/usr/lib/locale", "/sys/devices/system/cpu"):
        mount_options += ["--ro-bind", path, path]
    environment_options = []
    for name, value in environment.items():
        environment_options += ["--setenv", name, value]
    return [
        *(*setpriv_prefix, "bwrap", "--unshare-all", "--die-with-parent", "--clearenv"),
        *("--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--bind", home_directory, environment["HOME"]),
        *mount_options,
        *("--symlink", _LIBRARY_DIRECTORY, "/lib64", "--ro-bind", program_directory, "/media/Clé USB"),
        *environment_options,
        "/media/Clé USB/bertology",
    ]
