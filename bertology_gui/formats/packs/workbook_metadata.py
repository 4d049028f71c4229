"""Removing comments, author names and paths from a workbook before it goes into a pack. Cells are left unchanged."""

import io
import re
import zipfile
import zlib
from pathlib import Path

from bertology_gui.errors import InputError
from bertology_gui.formats.files import MAX_FILE_BYTES

# Archive members that are left out: document properties, comments and their authors, tracked changes, thumbnails,
# printer settings and, in ODS, earlier versions.
_PRIVATE_MEMBER_PATTERN = re.compile(
    r"(?i)(?:^|/)(?:docProps/|customXml/|comments(?:\d*\.xml|/)|threadedComments/|persons/|revisions/|printerSettings/"
    r"|[^/]*\.vml(?:\.rels)?$|meta\.xml$|settings\.xml$|Thumbnails/|Versions/|VersionList\.xml$)"
)
# The elements through which an archive lists its members, with the member's name as group 1.
_MEMBER_REFERENCE_PATTERN = re.compile(
    rb"<(?:Relationship|Override|manifest:file-entry)\s[^<>]*?\b(?:Target|PartName|manifest:full-path)="
    rb"""["']([^"']*)["'][^<>]*/>"""
)
_PRIVATE_ELEMENT_PATTERN = re.compile(
    rb"<((?:\w+:)?(?:absPath|fileSharing|revisionPtr|customWorkbookViews|customSheetViews|legacyDrawing(?:HF)?)"
    rb"|office:annotation|table:tracked-changes)(?=[\s/>])(?:[^<>]*/>|.*?</\1>)",
    re.DOTALL,
)
_PRINTER_REFERENCE_PATTERN = re.compile(rb'(<(?:\w+:)?pageSetup\b[^<>]*?)\s\w+:id="[^"]*"')


def strip_workbook_metadata(path: Path) -> bytes:
    """Return a copy of an XLSX, XLSM or ODS file. The binary XLS format cannot be edited, and is refused."""
    if path.suffix.lower() == ".xls" and not zipfile.is_zipfile(path):
        raise InputError(
            f"{path.name} is in the XLS format, from which comments and author names cannot be removed. "
            "Save it as XLSX, and pack that file."
        )
    output = io.BytesIO()
    try:
        with zipfile.ZipFile(path) as workbook, zipfile.ZipFile(output, "w") as output_workbook:
            if sum(member.file_size for member in workbook.infolist()) > MAX_FILE_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_FILE_BYTES // 10**6} MB. Split it.")
            if not {"xl/workbook.xml", "content.xml"}.intersection(workbook.namelist()):
                raise zipfile.BadZipFile
            for member in workbook.infolist():
                if _PRIVATE_MEMBER_PATTERN.search(member.filename):
                    continue
                content = workbook.read(member)
                if member.filename.endswith((".xml", ".rels")):
                    content = _strip_xml(content)
                output_workbook.writestr(member, content)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a workbook, or it is damaged.") from error
    return output.getvalue()


def _strip_xml(content: bytes) -> bytes:
    """Remove private elements by pattern. An XML library would drop unused namespaces, which Excel requires."""
    content = _MEMBER_REFERENCE_PATTERN.sub(_filter_reference, content)
    content = _PRINTER_REFERENCE_PATTERN.sub(rb"\1", content)
    return _PRIVATE_ELEMENT_PATTERN.sub(b"", content)


def _filter_reference(reference: re.Match[bytes]) -> bytes:
    """Return the matched element, or nothing if it refers to a member that is left out."""
    member_name = reference[1].decode(errors="replace")
    is_private = b"External" not in reference[0] and _PRIVATE_MEMBER_PATTERN.search(member_name)
    return b"" if is_private else reference[0]
