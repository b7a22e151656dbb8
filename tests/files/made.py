"""Writes perf.data from its published description, and shares no code with ktoll."""

import struct

(IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID, RAW, BRANCH_STACK, REGS_USER,
 STACK_USER, WEIGHT, DATA_SRC, IDENTIFIER, TRANSACTION, REGS_INTR, PHYS_ADDR, AUX, CGROUP,
 DATA_PAGE_SIZE, CODE_PAGE_SIZE, WEIGHT_STRUCT) = (1 << bit for bit in range(25))
SERVER_PID = 1 << 31
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD
KERNEL, USER = 1, 2
IN_KERNEL, IN_USER = 2**64 - 128, 2**64 - 512
FLAG_FREQ, FLAG_SAMPLE_ID_ALL, FLAG_WRITE_BACKWARD = 10, 18, 27
ROUND = 68
COMMON = [("unsigned short common_type", "H"), ("unsigned char common_flags", "B"),
          ("unsigned char common_preempt_count", "B"), ("int common_pid", "i")]


def padded(data, to=8):
    return data + bytes(-len(data) % to)


def text(value):
    return padded((value if isinstance(value, bytes) else value.encode()) + b"\0")


def zstd_blocks(data, last):
    """One block that is stored as it is."""
    return struct.pack("<I", len(data) << 3 | last)[:3] + data


ZSTD_HEAD = struct.pack("<IBB", 0xfd2fb528, 0, 0x38)


class Made:
    def __init__(self, order="<", sample_id_all=True, attr_size=128):
        self.order, self.sample_id_all, self.attr_size = order, sample_id_all, attr_size
        self.events, self.formats, self.records, self.features = [], {}, [], {}
        self.features[3] = self.sized("made-up")
        self.flags = [FLAG_SAMPLE_ID_ALL] * sample_id_all

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def sized(self, value):
        return self.pack("I", len(text(value))) + text(value)

    def event(self, name, kind, config, fields=USUAL, period=1, hz=0, read_format=0, extra=(0, 0),
              branches=0, regs=0):
        bits = [FLAG_FREQ] * bool(hz) + self.flags
        flags = sum(1 << (63 - bit if self.order == ">" else bit) for bit in bits)
        attr = self.pack("IIQQQQQIIQQQQIiQ", kind, self.attr_size, config, hz or period, fields,
                         read_format, flags, 0, 0, *extra, branches, regs, 0, 0, regs)
        self.events.append((name, padded(attr, 256)[:self.attr_size], fields))
        return len(self.events)

    def tracepoint(self, name, fields, printed='""', extra=0):
        """A field is its declaration and its layout; "loc" stands for text that comes last."""
        offset, lines = 0, []
        for declaration, layout in COMMON + fields:
            size = struct.calcsize("=" + layout.replace("loc", "I"))
            offset += -offset % (1 if "s" in layout else size)
            lines.append(f"\tfield:{declaration};\toffset:{offset};\tsize:{size};"
                         f"\tsigned:{int(layout in 'biq')};\n")
            offset += size
        number = 100 + len(self.formats)
        self.formats[name] = (self.event(name, 2, number, USUAL | RAW | extra), number, fields,
                              f"name: {name.split(':')[1]}\nID: {number}\nformat:\n"
                              f"{''.join(lines[:4])}\n{''.join(lines[4:])}\nprint fmt: {printed}\n")

    def add(self, kind, body=b"", misc=0, after=b""):
        self.records.append(self.pack("IHH", kind, misc, 8 + len(body)) + body + after)

    def stamp(self, event, layout, **values):
        has = self.events[event - 1][2]
        parts = {IDENTIFIER: ("Q", event), IP: ("Q", values.get("ip")), ID: ("Q", event),
                 TID: ("ii", values["pid"], values["tid"]), TIME: ("Q", values["time"]),
                 ADDR: ("Q", 0xadd0), STREAM_ID: ("Q", 77), CPU: ("II", values["cpu"], 0),
                 PERIOD: ("Q", values.get("period"))}
        return b"".join(self.pack(*parts[bit]) for bit in layout if has & bit)

    def side(self, kind, body, time=0, cpu=0, misc=0, event=1):
        trailer = self.stamp(event, (TID, TIME, ID, STREAM_ID, CPU, IDENTIFIER), pid=0, tid=0,
                             time=time, cpu=cpu)
        self.add(kind, body + trailer * self.sample_id_all, misc)

    def sample(self, event, time, cpu=0, tid=0, ip=0, rest=b"", misc=KERNEL, period=1):
        layout = (IDENTIFIER, IP, TID, TIME, ADDR, ID, STREAM_ID, CPU, PERIOD)
        self.add(9, self.stamp(event, layout, pid=tid, tid=tid, time=time, cpu=cpu, ip=ip,
                               period=period) + rest, misc)

    def words(self, *values):
        return self.pack(f"{len(values)}Q", *values)

    def counted(self, *values):
        return self.words(len(values), *values)

    def raw(self, data):
        data = padded(bytes(4) + data)[4:]
        return self.pack("I", len(data)) + data

    def hit(self, name, time, cpu, tid, *values):
        event, number, fields, _ = self.formats[name]
        data, tail = self.pack("HBBi", number, 0, 0, tid), b""
        for (_, layout), value in zip(fields, values):
            if layout == "loc":
                tail, layout = value + b"\0", "I"
                value = len(tail) << 16 | len(data) + 4
            data = padded(data, 1 if "s" in layout else struct.calcsize("=" + layout))
            data += self.pack(layout, value)
        chain = self.counted(IN_KERNEL,
                             0xffffffff81000010) * bool(self.events[event - 1][2] & CALLCHAIN)
        self.sample(event, time, cpu, tid, 0xffffffff81000010, chain + self.raw(data + tail))

    def comm(self, tid, name, time=0):
        self.side(3, self.pack("ii", tid, tid) + text(name), time)

    def mmap(self, pid, start, size, offset, path, time=0):
        self.side(1, self.pack("iiQQQ", pid, pid, start, size, offset) + text(path), time,
                  misc=KERNEL if pid < 0 else USER)

    def tracing_data(self):
        data = b"\x17\x08Dtracing0.6\0" + self.pack("BBI", self.order == ">", 8, 4096)
        page = b"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
        data += b"header_page\0" + self.words(len(page)) + page + b"header_event\0" + self.words(0)
        data += self.pack("II", 0, len(self.formats))
        for name, (*_, described) in self.formats.items():
            data += name.split(":")[0].encode() + b"\0" + self.pack("IQ", 1, len(described))
            data += described.encode()
        return padded(data + bytes(16))

    def all_features(self):
        described = self.pack("II", len(self.events), self.attr_size) + b"".join(
            attr + self.pack("I", 1) + self.sized(name) + self.words(number)
            for number, (name, attr, _) in enumerate(self.events, 1))
        return dict(sorted({**({1: self.tracing_data()} if self.formats else {}), 12: described,
                            **self.features}.items()))

    def data(self, packing=None):
        """Packed, it is one zstd stream in pieces that pay no heed to the records."""
        data = b"".join(self.records)
        if not packing:
            return data
        stream = ZSTD_HEAD + b"".join(zstd_blocks(data[at:at + 5000], 0)
                                      for at in range(0, len(data), 5000))
        pieces = (stream[at:at + 1001] for at in range(0, len(stream), 1001))
        bodies = (padded(self.words(len(piece)) + piece) if packing == 83 else piece
                  for piece in pieces)
        return b"".join(self.pack("IHH", packing, 0, 8 + len(body)) + body for body in bodies)

    def magic(self):
        return b"PERFILE2" if self.order == "<" else b"2ELIFREP"

    def data_offset(self):
        return 104 + len(self.events) * (8 + self.attr_size + 16)

    def file(self, packing=None, finished=True):
        data, count, start = self.data(packing), len(self.events), self.data_offset()
        features = self.all_features() if finished else {}
        bits = sum(1 << number for number in features)
        step = self.attr_size + 16
        out = self.magic() + self.words(104, step, 104 + 8 * count, step * count, start,
                                        len(data) * finished, 0, 0)
        out += self.words(*(bits >> shift & 2**64 - 1 for shift in range(0, 256, 64)))
        out += self.words(*range(1, count + 1))
        for number, (_, attr, _) in enumerate(self.events):
            out += attr + self.words(104 + 8 * number, 8)
        out += data
        offset = len(out) + 16 * len(features)
        for content in features.values():
            out += self.words(offset, len(content))
            offset += len(content)
        return out + b"".join(features.values())

    def pipe(self, packing=None):
        head = Made(self.order)
        for number, (_, attr, _) in enumerate(self.events, 1):
            head.add(64, attr + self.words(number))
        for number, content in self.all_features().items():
            if number == 1:
                head.add(66, self.pack("II", len(content), 0), after=content)
            else:
                head.add(80, self.words(number) + content)
        return self.magic() + self.words(16) + head.data() + self.data(packing)
