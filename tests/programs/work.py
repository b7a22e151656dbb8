"""Keeps Python and several of its C modules busy for as many seconds as the argument says."""

import argparse
import ast
import inspect
import json
import re
import sys
import time
import zlib

source = inspect.getsource(argparse)
while time.process_time() < float(sys.argv[1]):
    tree = ast.parse(source)
    compile(tree, "argparse", "exec")
    words = sorted(re.findall(r"\w+", ast.dump(tree)))
    json.loads(zlib.decompress(zlib.compress(json.dumps(words).encode())))
