"""A server on loopback, in a thread of the test."""

import http.client
import json
import socket
import threading
from contextlib import contextmanager

from pipeline.serving.app import make_app
from pipeline.serving.server import make_server


@contextmanager
def serving(model):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = make_server(make_app(model, "a <b>model"))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


def ask(port, body=None, path="/model", **headers):
    """The status, and the answer as JSON if it is that."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    sent = body if body is None or isinstance(body, bytes) else json.dumps(body)
    connection.request("GET" if body is None else "POST", path, sent, headers)
    response = connection.getresponse()
    content = response.read()
    connection.close()
    is_json = response.headers["Content-Type"] == "application/json"
    return response.status, json.loads(content) if is_json else content.decode()
