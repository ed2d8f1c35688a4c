"""Serves a folder on loopback, in ranges, and prints its port. Under /lost/, it hangs up mid-file."""

import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = Path(sys.argv[1], Path(self.path.partition("?")[0]).name)
        if not path.is_file() or "SECRET" not in self.path:
            return self.send_error(403)
        data, span = path.read_bytes(), re.match(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        start, stop = (int(span[1]), min(int(span[2]) + 1, len(data))) if span else (0, len(data))
        self.send_response(206 if span else 200)
        self.send_header("Content-Length", stop - start)
        if span:
            self.send_header("Content-Range", f"bytes {start}-{stop - 1}/{len(data)}")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(data[start : min(stop, len(data) * 2 // 3) if "/lost/" in self.path else stop])

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        print(server.server_port, flush=True)
        server.serve_forever()
