"""A Flask route that does nothing, on our server: the least that any request can take."""

from flask import Flask

from http_serving.server import listen, run
from search_core.settings import Server

if __name__ == "__main__":
    app, settings = Flask(__name__), Server(port=0)
    app.add_url_rule("/healthz", view_func=lambda: {"status": "ok"})
    run(app, settings, listen(settings), lambda url: print(f"Serving on {url}", flush=True))
