"""Workbooks lose their comments and author names when they are packed."""

import zipfile

import openpyxl
import pytest
import xlsxwriter
from openpyxl.comments import Comment
from sample_workbooks import write_ods_file, write_workbook

from bertology_gui.errors import InputError
from bertology_gui.formats.stimulus_files import open_sheet
from bertology_gui.framework.pack_contents import build_file_source, make_pack

PAIR_ROWS = [["good", "bad"], ["Owls hunt.", "Owls hunts."]]
PRIVATE_TEXT = "Confidential"


def write_with_openpyxl(directory):
    path = write_workbook(directory / "items.xlsx", Items=PAIR_ROWS)
    document = openpyxl.load_workbook(path)
    document["Items"]["A2"].comment = Comment(f"{PRIVATE_TEXT} remark", f"{PRIVATE_TEXT} author")
    document.properties.creator = PRIVATE_TEXT
    document.save(path)
    return path


def write_with_xlsxwriter(directory):
    """Write a workbook with XlsxWriter, whose XML has the same structure as Excel's."""
    path = directory / "items.xlsx"
    with xlsxwriter.Workbook(path) as document:
        document.set_properties({"author": PRIVATE_TEXT, "company": PRIVATE_TEXT})
        document.set_custom_property("Checked by", PRIVATE_TEXT)
        sheet = document.add_worksheet()
        for row_index, row in enumerate(PAIR_ROWS):
            sheet.write_row(row_index, 0, row)
        sheet.write_comment("A2", PRIVATE_TEXT, {"author": PRIVATE_TEXT})
    return path


def write_ods(directory):
    comment = f"<office:annotation><text:p>{PRIVATE_TEXT}</text:p></office:annotation>"
    cell = f'<table:table-cell office:value-type="string">{comment}<text:p>{{}}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in PAIR_ROWS)
    path = write_ods_file(directory / "items.ods", f'<table:table table:name="Items">{rows}</table:table>')
    with zipfile.ZipFile(path, "a") as document:
        document.writestr("meta.xml", f"<meta><creator>{PRIVATE_TEXT}</creator></meta>")
    return path


@pytest.mark.parametrize("write_workbook", [write_with_openpyxl, write_with_xlsxwriter, write_ods])
def test_packed_workbook_contains_only_cell_data(write_workbook, tmp_path):
    path = write_workbook(tmp_path)
    make_pack("Course", [build_file_source("stimuli", [path])], tmp_path / "pack", as_directory=True)
    packed_path = tmp_path / "pack" / "stimuli" / path.name
    with zipfile.ZipFile(packed_path) as document:
        content = b"".join(map(document.read, document.namelist()))
    for removed_text in (PRIVATE_TEXT, "docProps", "comments", "legacyDrawing"):
        assert removed_text.encode() not in content
    assert open_sheet([packed_path]).rows == (tuple(PAIR_ROWS[1]),)
    if path.suffix == ".xlsx":
        assert list(openpyxl.load_workbook(packed_path).worksheets[-1].values) == list(map(tuple, PAIR_ROWS))


def test_a_binary_workbook_is_rejected(tmp_path):
    path = tmp_path / "items.xls"
    path.write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + PRIVATE_TEXT.encode())
    with pytest.raises(InputError, match="Save it as XLSX"):
        make_pack("Course", [build_file_source("stimuli", [path])], tmp_path / "course.bertology-pack")
