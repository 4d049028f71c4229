"""Writers of XLSX and ODS workbooks as Excel and LibreOffice save them."""

import zipfile
from xml.sax.saxutils import escape

import openpyxl

ODF_NAMESPACE = "urn:oasis:names:tc:opendocument:xmlns"
# A cell with this value is merged with the cell above.
MERGE_WITH_ABOVE = "〃"


def write_ods_file(path, tables):
    """Write an ODS file with the XML `tables`, which may use the styles “hidden” and “struck”."""
    namespaces = " ".join(
        f'xmlns:{name}="{ODF_NAMESPACE}:{name}:1.0"' for name in ("office", "table", "text", "style", "calcext")
    )
    style = '<style:style style:name="hidden" style:family="table"><style:table-properties table:display="false"/>'
    struck_style = (
        '<style:style style:name="struck" style:family="table-cell">'
        '<style:text-properties style:text-line-through-style="solid"/></style:style>'
    )
    styles = f"<office:automatic-styles>{style}</style:style>{struck_style}</office:automatic-styles>"
    body = f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml", f"<office:document-content {namespaces}>{styles}{body}</office:document-content>"
        )
    return path


def _count_merged_rows(rows, row_index, column_index):
    merge_flags = [row[column_index : column_index + 1] == [MERGE_WITH_ABOVE] for row in rows[row_index + 1 :]]
    return 1 + [*merge_flags, False].index(False)


def _format_ods_cell(value, row_span):
    if value in (MERGE_WITH_ABOVE, ""):
        return "<table:covered-table-cell/>" if value else "<table:table-cell/>"
    type_attributes = 'office:value-type="string"'
    if isinstance(value, int | float):
        type_attributes = f'office:value-type="float" office:value="{value}"'
    elif not isinstance(value, str):
        type_attributes = f'office:value-type="date" office:date-value="{value}"'
    elif value.startswith("#"):
        type_attributes += ' office:string-value="" calcext:value-type="error"'
    text = f"<text:p>{escape(str(value))}</text:p>"
    return f'<table:table-cell {type_attributes} table:number-rows-spanned="{row_span}">{text}</table:table-cell>'


def _format_ods_table(name, rows):
    # LibreOffice pads a sheet to its full size with repeated empty cells.
    row_padding = '<table:table-cell table:number-columns-repeated="16000"/></table:table-row>'
    lines = [
        "<table:table-row>"
        + "".join(
            _format_ods_cell(value, _count_merged_rows(rows, row_index, column_index))
            for column_index, value in enumerate(row)
        )
        + row_padding
        for row_index, row in enumerate(rows)
    ]
    lines.append(f'<table:table-row table:number-rows-repeated="1048000">{row_padding}')
    style = ' table:style-name="hidden"' if name.startswith("Hidden") else ""
    return f'<table:table table:name="{name}"{style}>{"".join(lines)}</table:table>'


def write_workbook(path, **sheets):
    """Write the rows of each of `sheets` as ODS or XLSX. A sheet whose name begins with “Hidden” is hidden."""
    if path.suffix == ".ods":
        return write_ods_file(path, "".join(_format_ods_table(*sheet) for sheet in sheets.items()))
    excel_workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = excel_workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name.startswith("Hidden") else "visible"
        for row in rows:
            sheet.append([None if value in ("", MERGE_WITH_ABOVE) else value for value in row])
        for row_index, row in enumerate(rows):
            for column_index, value in enumerate(row):
                if value != MERGE_WITH_ABOVE and (row_span := _count_merged_rows(rows, row_index, column_index)) > 1:
                    sheet.merge_cells(None, row_index + 1, column_index + 1, row_index + row_span, column_index + 1)
    excel_workbook.save(path)
    return path
