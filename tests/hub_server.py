"""A mock model hub on the loopback address, which can interrupt, stall or corrupt a download."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MOCK_MODEL_NAME = "someone/tiny"
MOCK_REVISION = "a" * 40
WEIGHTS_FILE_NAME = "model.safetensors"
# The client writes in chunks of 10 MB, so a smaller file would be all or nothing.
PADDED_BYTES = 25_000_000
INTERRUPTION_OFFSET = 12_000_000


class MockHub(ThreadingHTTPServer):
    """Serves the files of `model_directory`, and logs each GET's file name and start offset in `request_log`.

    `fault` is None, "cut", "stall", "spoil" or "truncate unsized". A stalled response waits for `release_event`.
    """

    def __init__(self, model_directory):
        super().__init__(("127.0.0.1", 0), HubRequestHandler)
        self.contents_by_name = {path.name: path.read_bytes() for path in model_directory.iterdir()} | {
            "pytorch_model.bin": b"pickle"
        }
        header_size = int.from_bytes(self.contents_by_name[WEIGHTS_FILE_NAME][:8], "little")
        header = self.contents_by_name[WEIGHTS_FILE_NAME][8 : 8 + header_size]
        tensor_data = self.contents_by_name[WEIGHTS_FILE_NAME][8 + header_size :]
        self.contents_by_name[WEIGHTS_FILE_NAME] = (
            PADDED_BYTES.to_bytes(8, "little") + header.ljust(PADDED_BYTES) + tensor_data
        )
        self.fault = None
        # Files that are served without Content-Length, and with their Git blob id as the ETag.
        self.unsized_names = set()
        self.request_log = []
        self.release_event = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class HubRequestHandler(BaseHTTPRequestHandler):
    """Implements the hub's model listing and ranged file downloads."""

    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        hub = self.server
        name = self.path.partition("?")[0].rpartition("/")[2]
        start_offset = int(self.headers.get("Range", "bytes=0-")[6:].partition("-")[0])
        if MOCK_MODEL_NAME not in self.path:
            return self.send_error(404)
        if hub.fault == "cut" and start_offset:
            return self.send_error(503)
        model_info = {
            "id": MOCK_MODEL_NAME,
            "sha": MOCK_REVISION,
            "siblings": [{"rfilename": file_name} for file_name in hub.contents_by_name],
        }
        content = json.dumps(model_info).encode() if self.path.startswith("/api/") else hub.contents_by_name[name]
        self.send_response(206 if start_offset else 200)
        if name in hub.unsized_names:
            etag = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
            if hub.fault == "truncate unsized":
                content = content[:-1]
        else:
            etag = hashlib.sha256(content).hexdigest()
            self.send_header("Content-Length", str(len(content) - start_offset))
        self.send_header("ETag", f'"{etag}"')
        self.send_header("X-Repo-Commit", MOCK_REVISION)
        self.end_headers()
        if self.command == "GET":
            hub.request_log.append((name, start_offset))
            fault = hub.fault if name == WEIGHTS_FILE_NAME else None
            if fault == "spoil":
                content = content[::-1]
            elif fault:
                content = content[:INTERRUPTION_OFFSET]
            self.wfile.write(content[start_offset:])
            if fault == "stall":
                hub.release_event.wait(60)
