"""Input over each documented limit is rejected with that limit, by a process with little memory and CPU time.

Each `write_` function in EXPECTED_MESSAGES creates an oversized input, and returns the arguments that read it.
"""

import json
import shutil
import sys
import zipfile

import pytest
import xlsxwriter
from sample_pack import create_lesson_pack, extract_sample_pack, write_text_file
from sample_workbooks import write_ods_file
from support import run_cli

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a cap on memory.")


def limit_resources():
    resource.setrlimit(resource.RLIMIT_AS, (1_200_000_000,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def write_long_line(directory):
    return "score", "--file", write_text_file(directory / "long.txt", "owl " * 2_500_000)


def write_many_rows(directory):
    return (
        "pairs",
        "--file",
        write_text_file(directory / "rows.csv", "good,bad\n" + "Owls hunt.,Owls hunts.\n" * 3_000_000),
    )


def write_many_columns(directory):
    return "experiment", "--file", write_text_file(directory / "wide.csv", ("owl," * 200_000 + "\n") * 3)


def write_many_examples(directory):
    return (
        "nli",
        "--file",
        write_text_file(directory / "nli.csv", "premise,hypothesis,label\n" + "A.,B.,neutral\n" * 3_000_000),
    )


def write_large_file(directory):
    path = directory / "large.conllu"
    with path.open("wb") as file:
        file.truncate(501_000_000)
    return "heads", "--file", path


def write_nested_formula(directory):
    regions = [{"region_number": 1, "content": "Owls hunt."}]
    suite = {
        "meta": {"name": "deep", "metric": "sum"},
        "region_meta": {"1": "all"},
        "predictions": [{"type": "formula", "formula": "[" * 4000 + "(1;%a%) > 0" + "]" * 4000}],
        "items": [{"item_number": 1, "conditions": [{"condition_name": "a", "regions": regions}]}],
    }
    return "pairs", "--file", write_text_file(directory / "deep.json", json.dumps(suite))


def write_nested_json(directory):
    return "nli", "--file", write_text_file(directory / "deep.jsonl", "[" * 1_000_000)


def write_zip_bomb_pack(directory):
    create_lesson_pack(directory, "o" * 30_000_000, directory / "pack")
    return "packs", "add", shutil.make_archive(directory / "bomb", "zip", directory / "pack")


def write_workbook(path, *cells):
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        for cell in ("A1", "B1", *cells):
            sheet.write(cell, "owl")
    return path


def write_distant_cell(directory):
    return "pairs", "--file", write_workbook(directory / "far.xlsx", "XFD1048576")


def write_zip_bomb_workbook(directory):
    path = write_workbook(directory / "big.xlsx")
    workbook = zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1)
    with workbook, workbook.open("xl/worksheets/sheet2.xml", "w") as stream:
        stream.writelines([b" " * 10**7] * 51)
    return "pairs", "--file", path


def write_repeated_rows(directory, row_count, text):
    cell = f'<table:table-cell table:number-columns-repeated="1000" office:value-type="string"><text:p>{text}</text:p>'
    row = f'<table:table-row table:number-rows-repeated="{row_count}">{cell}</table:table-cell></table:table-row>'
    return (
        "pairs",
        "--file",
        write_ods_file(directory / "repeated.ods", f'<table:table table:name="a">{row}</table:table>'),
    )


def write_repeated_cells(directory):
    return write_repeated_rows(directory, 99_000, "a")


def write_repeated_text(directory):
    return write_repeated_rows(directory, 1000, "owl " * 1000)


EXPECTED_MESSAGES = {
    write_long_line: "100,000",
    write_many_rows: "1,100,000 lines",
    write_many_columns: "500 columns",
    write_many_examples: "300,000 lines",
    write_large_file: "500 MB",
    write_nested_formula: "50",
    write_nested_json: "deep.jsonl",
    write_zip_bomb_pack: "200 times",
    write_distant_cell: "30 million cells",
    write_zip_bomb_workbook: "500 MB",
    write_repeated_cells: "3 million cells",
    write_repeated_text: "100 million characters",
}


@pytest.mark.parametrize("write_input", EXPECTED_MESSAGES)
def test_oversized_input_is_rejected_within_resource_limits(write_input, tmp_path):
    arguments = write_input(tmp_path)
    if arguments[0] != "packs":
        arguments += ("--model", extract_sample_pack(tmp_path) / "models/owlet")
    process = run_cli(*arguments, preexec_fn=limit_resources)
    assert (process.returncode, "Traceback" in process.stderr) == (2, False), process.stderr[-500:]
    assert EXPECTED_MESSAGES[write_input] in process.stderr and len(process.stderr) < 1000
    shutil.rmtree(tmp_path)
