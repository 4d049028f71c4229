"""macOS: an app in a disk image, signed and notarised if the environment has the credentials."""

import json
import os
import shutil
import sys
from pathlib import Path

from installers.common import APP_NAME, NOTICES_FILE_NAME, Build, capture_stdout, run_command


def _notarize_image(image_path: Path, profile: str) -> None:
    """Submit the image to Apple with the credentials of the keychain `profile`, and staple the ticket to it."""
    submit_command = ["xcrun", "notarytool", "submit", image_path, "--keychain-profile", profile]
    response = json.loads(capture_stdout(*submit_command, "--wait", "--output-format", "json"))
    # notarytool succeeds even when Apple refuses.
    if response["status"] != "Accepted":
        sys.exit(f"Apple's answer was “{response['status']}”. For the reasons: xcrun notarytool log {response['id']}")
    # With the ticket in the image, a Mac needs no network to accept it.
    run_command("xcrun", "stapler", "staple", image_path)


def create_artifacts(build: Build) -> list[Path]:
    """Create the disk image, and return a list with its path."""
    identity = os.environ.get("MACOS_SIGNING_IDENTITY")
    profile = os.environ.get("MACOS_NOTARY_PROFILE")
    if profile and not identity:
        sys.exit("Only a signed app can be notarised: set MACOS_SIGNING_IDENTITY too.")
    artifact_path = build.get_artifact_path("macos-arm64.dmg")
    volume_directory = build.work_directory / "volume"
    shutil.rmtree(volume_directory, ignore_errors=True)
    app_directory = shutil.copytree(
        build.frozen_directory.with_suffix(".app"), volume_directory / f"{APP_NAME}.app", symlinks=True
    )
    resources_directory = app_directory / "Contents" / "Resources"
    shutil.copy(build.work_directory / NOTICES_FILE_NAME, resources_directory)
    if build.pack_directory:
        # The program looks in Frameworks, where a signature allows only code.
        shutil.copytree(build.pack_directory, resources_directory / "packs" / build.pack_directory.name)
        (app_directory / "Contents" / "Frameworks" / "packs").symlink_to("../Resources/packs")
    (volume_directory / "Applications").symlink_to("/Applications")

    # PyInstaller has signed the code inside; the bundle's signature must also cover the added files.
    signing_options = ["--sign", identity, "--timestamp", "--options", "runtime"] if identity else ["--sign", "-"]
    run_command("codesign", "--force", *signing_options, app_directory)
    run_command("codesign", "--verify", "--deep", "--strict", app_directory)
    run_command(
        "hdiutil",
        "create",
        "-ov",
        "-volname",
        APP_NAME,
        "-srcfolder",
        volume_directory,
        "-fs",
        "HFS+",
        "-format",
        "ULMO",
        artifact_path,
    )
    if identity:
        run_command("codesign", "--sign", identity, "--timestamp", artifact_path)
    if profile:
        _notarize_image(artifact_path, profile)
    return [artifact_path]
