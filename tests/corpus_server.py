"""A mock of GitHub's files and archives on the loopback address, which can truncate, stall or corrupt a download."""

import hashlib
import io
import json
import os
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import GOLD_CONLLU

from bertology_gui.formats.corpora import corpus_library
from bertology_gui.storage.corpus_download import MIRROR_ENVIRONMENT_VARIABLE

COMMIT = "a" * 40
TRAIN_FILE_NAME = "xx_birds-ud-train.conllu"
TEST_FILE_NAME = "xx_birds-ud-test.conllu"
TREEBANK_FILES = {TRAIN_FILE_NAME: GOLD_CONLLU.encode(), TEST_FILE_NAME: GOLD_CONLLU.encode() * 4000}
PAIR_FILES = {"data/sets/owls.txt": b"Owls hunt.\tOwls hunts.\n", "data/rough.txt": b"Herons wade.\tHerons wades.\n"}
FINNISH_TREEBANK_NAME = "UD_Finnish-TDT"
FINNISH_README = """# Summary
License: see below.

=== Machine-readable metadata (DO NOT REMOVE!) ===
License: CC BY-NC-SA 4.0
Includes text: yes
Genre: news wiki
Contributors: Haikara, Hilja; Pöllö, Pekka
"""
FINNISH_FILES = {
    "README.txt": FINNISH_README.encode(),
    "LICENSE.txt": b"Terms",
    "fi_tdt-ud-test.conllu": GOLD_CONLLU.encode(),
    "fi_tdt-ud-train-a.conllu": GOLD_CONLLU.encode() * 2,
}


def format_file_listing(files):
    """Return the `files` value of a catalogue entry. A file named “rough” gets an estimated size and no checksum."""
    return "".join(
        f"{name} 5\n" if "rough" in name else f"{name} {len(content)} {hashlib.sha256(content).hexdigest()}\n"
        for name, content in files.items()
    )


CATALOGUE = [
    {
        "name": "xx_birds",
        "title": "UD Birds",
        "kind": "treebank",
        "language": "English",
        "summary": "Herons",
        "licence": "CC BY-NC 4.0",
        "terms": "For research only.",
        "licence_file": "LICENSE.txt",
        "credit": "Heron & <Owl>",
        "repository": "UniversalDependencies/UD_English-Birds",
        "commit": COMMIT,
        "files": format_file_listing(TREEBANK_FILES),
    },
    {
        "name": "pairs",
        "title": "Pairs",
        "kind": "benchmark",
        "language": "English",
        "summary": "Minimal pairs",
        "licence": "MIT",
        "licence_file": "LICENSE",
        "credit": "Owl",
        "repository": "someone/pairs",
        "commit": COMMIT,
        "under": "data/",
        "files": format_file_listing(PAIR_FILES),
    },
]


class CorpusServer(ThreadingHTTPServer):
    """Serves files from memory. `fault` applies to the test file of the treebank and to archives.

    It is None, an HTTP status, "truncate", "stall", "corrupt" or "oversize".
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), CorpusRequestHandler)
        self.content_by_url_path = {}
        self.fault = None
        self.requested_names = []
        self.unblock_event = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.add_files(CATALOGUE[0]["repository"], COMMIT, TREEBANK_FILES | {"LICENSE.txt": b"Terms"})
        self.add_files(CATALOGUE[1]["repository"], COMMIT, PAIR_FILES)
        self.add_archive(FINNISH_FILES)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add_files(self, repository, commit, files):
        self.content_by_url_path |= {
            f"/{repository}/{commit}/{name}".lower(): content for name, content in files.items()
        }

    def add_archive(self, files):
        """Serve `files` as the Finnish treebank's release. A string instead of bytes is a symbolic link's target."""
        archive_buffer = io.BytesIO()
        with tarfile.open(fileobj=archive_buffer, mode="w:gz") as archive:
            for name, content in files.items():
                member = tarfile.TarInfo(f"{FINNISH_TREEBANK_NAME}-{corpus_library.UD_RELEASE}/{name}")
                if isinstance(content, str):
                    member.type = tarfile.SYMTYPE
                    member.linkname = content
                    content = b""
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        self.add_files(
            f"UniversalDependencies/{FINNISH_TREEBANK_NAME}",
            "tar.gz/refs/tags",
            {corpus_library.UD_RELEASE: archive_buffer.getvalue()},
        )


class CorpusRequestHandler(BaseHTTPRequestHandler):
    """Answers requests to a CorpusServer."""

    def log_message(self, *_):
        pass

    def do_GET(self):
        server = self.server
        name = self.path.rpartition("/")[2]
        server.requested_names.append(name)
        fault = server.fault if name in (TEST_FILE_NAME, corpus_library.UD_RELEASE) else None
        content = server.content_by_url_path.get(self.path.lower())
        if content is None or fault in (404, 503):
            return self.send_error(fault or 404)
        # Corruption is at the end, so that an archive still extracts and only its checksum fails.
        content = {"corrupt": content[:-8] + bytes(8), "oversize": content * 2}.get(fault, content)
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[: len(content) // 2] if fault in ("truncate", "stall") else content)
        if fault == "stall":
            server.unblock_event.wait(60)


@contextmanager
def serve_corpora(directory, monkeypatch, catalogue_entries=CATALOGUE):
    """Run a CorpusServer, and make this process and its children use it and a catalogue of `catalogue_entries`."""
    catalogue_path = directory / "corpora.toml"
    toml_tables = (
        "".join(f"{key} = {json.dumps(value)}\n" for key, value in catalogue_entry.items())
        for catalogue_entry in catalogue_entries
    )
    catalogue_path.write_text("".join(f"[[corpus]]\n{table}" for table in toml_tables))
    (directory / "sitecustomize.py").write_text(
        f"import pathlib\nimport {corpus_library.__name__} as library\n"
        f"library.get_resource_path = lambda _: pathlib.Path({str(catalogue_path)!r})\n"
    )
    server = CorpusServer()
    monkeypatch.setattr(corpus_library, "get_resource_path", lambda _: catalogue_path)
    monkeypatch.setenv("PYTHONPATH", str(directory), prepend=os.pathsep)
    monkeypatch.setenv(MIRROR_ENVIRONMENT_VARIABLE, server.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    corpus_library.load_corpus_catalogue.cache_clear()
    try:
        yield server
    finally:
        corpus_library.load_corpus_catalogue.cache_clear()
        server.unblock_event.set()
        server.shutdown()
        server.server_close()
