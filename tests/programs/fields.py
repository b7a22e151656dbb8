"""For perf script -s: prints each tracepoint as perf decodes it."""

import json


def trace_unhandled(name, context, fields, sample):
    fields = {key: value.hex() if isinstance(value, bytearray) else value
              for key, value in fields.items() if not key.startswith("common_")}
    where = sample["sample"]
    print(json.dumps([sample["ev_name"], where["time"], where["cpu"], where["tid"], sample["comm"],
                      fields]))
