"""Lets the harness call a program's functions: a line of JSON in, and a line of JSON out."""

import json
import sys
import traceback
from contextlib import redirect_stdout


def answer(*functions):
    named, out = {function.__name__: function for function in functions}, sys.stdout
    with redirect_stdout(sys.stderr):
        for line in sys.stdin:
            name, arguments = json.loads(line)
            try:
                reply = {"value": named[name](*arguments)}
            except Exception:
                reply = {"error": traceback.format_exc()}
            print(json.dumps(reply, default=str), file=out, flush=True)
