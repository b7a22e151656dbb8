"""Made-up recordings whose right figures are known."""

import struct

import made
from made import Made

SECOND, US = 10**9, 1000
TEXT = 0xffffffff81000000
WORK_FN, TASKLET_FN = TEXT + 0x100, TEXT + 0x200
KALLSYMS = (f"{TEXT:x} T _text\n{TEXT + 8:x} T traced\n{WORK_FN:x} t work_fn\n"
            f"{TASKLET_FN:x} t tasklet_fn\n{TEXT + 0x300:x} T _etext\n")
# For own(): names that would be markup, separators or escapes if they were not kept as text.
HOSTILE = {"app": "</script>;\n\x1b[2J", "nic": "<img src=x onerror=alert(1)>\x1b]0;t\x07",
           "hot": "<!--<script>;a\nb 7\u202e", "a.service": "&lt;<b>\"'\x1b[31m;\n"}
THREADS = {0: b"swapper", 7: b"app", 8: b"kworker/0:1", 9: b"irq/5-nic"}
STATES = '"%s", __print_flags(REC->prev_state, "|", { 1, "S" }, { 2, "D" }, { 128, "I" })'
VECTORS = '"%u %s", REC->vec, __print_symbolic(REC->vec, { 3, "NET_RX" }, { 6, "TASKLET" })'


def kernel_tracepoints(order, switches, flags=()):
    out = Made(order)
    out.flags += flags
    pointers = [("void * work", "Q"), ("void * function", "Q")]
    out.tracepoint("irq:irq_handler_entry", [("int irq", "i"), ("__data_loc char[] name", "loc")])
    out.tracepoint("irq:irq_handler_exit", [("int irq", "i"), ("int ret", "i")])
    for name in "raise", "entry", "exit":
        out.tracepoint(f"irq:softirq_{name}", [("unsigned int vec", "I")], VECTORS,
                       made.CALLCHAIN * (name == "exit"))
    for name in "entry", "exit":
        out.tracepoint(f"irq:tasklet_{name}", [("void * tasklet", "Q"), ("void * func", "Q")])
        out.tracepoint(f"irq_vectors:local_timer_{name}", [("int vector", "i")])
    for name in "queue_work", "activate_work", "execute_start", "execute_end":
        out.tracepoint(f"workqueue:workqueue_{name}", pointers)
    if switches:
        out.tracepoint("sched:sched_switch", [
            ("char prev_comm[16]", "16s"), ("pid_t prev_pid", "i"), ("long prev_state", "q"),
            ("char next_comm[16]", "16s"), ("pid_t next_pid", "i")], STATES)
        out.tracepoint("sched:sched_waking", [("pid_t pid", "i"), ("int target_cpu", "i")])
    out.mmap(-1, TEXT, 0x1000, TEXT, "[kernel.kallsyms]_text")
    for tid, name in THREADS.items():
        out.comm(tid, name)
    return out


def one_turn(cpu):
    """Microseconds, thread, tracepoint and fields. CPU 1 queues the item that CPU 0 runs."""
    work = (0xffff888000001000, WORK_FN)

    def switch(time, prev, state, to):
        return time, prev, "sched:sched_switch", THREADS[prev], prev, state, THREADS[to], to

    if cpu:
        return [(0, 0, "irq_vectors:local_timer_entry", 236),
                (1, 0, "workqueue:workqueue_queue_work", *work),
                (3, 0, "workqueue:workqueue_activate_work", *work),
                (4, 0, "irq_vectors:local_timer_exit", 236)]
    return [
        (0, 7, "irq:irq_handler_entry", 5, b"disk"), (2, 7, "irq:irq_handler_exit", 5, 0),
        (3, 7, "irq:irq_handler_entry", 5, b"nic"), (4, 7, "irq:softirq_raise", 6),
        (6, 7, "irq:softirq_raise", 6), (8, 7, "irq:irq_handler_exit", 5, 2),
        (9, 7, "sched:sched_waking", 9, 0), (10, 7, "irq:softirq_entry", 6),
        (11, 7, "irq:tasklet_entry", 1, TASKLET_FN), (18, 7, "irq:tasklet_exit", 1, TASKLET_FN),
        (20, 7, "irq:softirq_exit", 6), switch(21, 7, 0, 9), switch(41, 9, 1, 8),
        (51, 8, "workqueue:workqueue_execute_start", *work), switch(56, 8, 2, 7),
        switch(86, 7, 0, 8), (91, 8, "workqueue:workqueue_execute_end", *work),
        switch(92, 8, 128, 7),
    ]


def add_turns(out, cpu, turns):
    for turn in turns:
        for time, tid, name, *fields in one_turn(cpu):
            if name in out.formats:
                out.hit(name, 2 * SECOND + (turn * 100 + time) * US, cpu, tid, *fields)


def kernel_work(order="<", switches=True, turns=2, rounds=True):
    out = kernel_tracepoints(order, switches)
    for block in [[turn] for turn in range(turns)] if rounds else [range(turns)]:
        for cpu in 0, 1:
            add_turns(out, cpu, block)
        if rounds:
            out.add(made.ROUND)
    return out


def every_record(order="<"):
    """One record of each of the kernel's types, and a sample that has every field."""
    out = Made(order, attr_size=200)
    pack, words = out.pack, out.words
    fields = (2**25 - 1 | made.SERVER_PID) & ~made.WEIGHT
    out.event("cycles", 0, 0, fields, hz=99, read_format=31, branches=1 << 17 | 1 << 19, regs=0b101)
    out.event("faults", 1, 2, made.IDENTIFIER | made.TID | made.READ | made.REGS_USER |
              made.STACK_USER | made.WEIGHT, read_format=5, regs=1)
    task = pack("iiiiQ", 7, 1, 7, 1, 55)
    mapping = pack("iiQQQ", 7, 7, 0x400000, 0x1000, 0x2000)
    out.mmap(7, 0x500000, 0x1000, 0, "/lib/old.so")
    out.side(2, words(1, 3), 10)
    out.comm(7, b"a\x1b[31m\"\xff", 11)
    for kind, body in ((7, task), (5, words(12, 1, 77)), (6, words(13, 1, 77)),
                       (8, pack("ii", 7, 7) + words(1, 20, 10, 5, 1, 0)),
                       (10, mapping + pack("IIQQII", 8, 1, 99, 2, 5, 2) + made.text("/bin/a")),
                       (11, words(16, 32, 1)), (12, pack("ii", 7, 7)), (13, words(4)), (14, b""),
                       (15, pack("ii", 8, 8)), (16, pack("ii", 7, 7) + words(2, 4, 41, 4, 42)),
                       (17, pack("QIHH", TEXT, 64, 1, 0) + made.text("bpf_prog_x")),
                       (18, pack("HHI", 1, 0, 9) + b"12345678"),
                       (19, words(33) + made.text("/a/b")),
                       (20, made.padded(pack("QHH", TEXT, 1, 2) + b"\x90\xeb\x00")),
                       (21, words(6))):
        out.side(kind, body, 20, 1)
    out.side(10, pack("iiQQQBBH", 7, 7, 0x600000, 0x1000, 0, 4, 0, 0) + b"\xab" * 4 + bytes(16) +
             pack("II", 5, 2) + made.text("/bin/b"), 21, misc=made.USER | 1 << 14)
    out.add(71, words(24, 0, 5) + pack("IiiI", 0, 7, 1, 0), after=b"\xff" * 24)
    out.add(4242, b"odd")
    flags = 1 << 63 | 9 << 44 if order == ">" else 1 | 9 << 4
    out.sample(
        1, 100, 1, 7, TEXT + 4, period=1000, rest=b"".join(
            (words(2, 20, 10, 5, 1, 0, 6, 2,
                   3), out.counted(made.IN_KERNEL, TEXT + 4, made.IN_USER, 0x400010),
             out.raw(b"\1\2\3\4"), words(1, 3, 0x10, 0x20, flags, 11), words(2, 0xa, 0xb),
             out.counted(300, 301), words(16, 0, 0, 8), words(3 << 48 | 2 << 32 | 1, 0xda7a, 0x7a),
             words(2, 0xc, 0xd), words(0xf000, 33, 4096, 8192), words(8, 0))))
    out.sample(2, 0, tid=7, misc=made.USER, rest=words(5, 20, 2, 0, 0, 44))
    out.side(4, task, 200)
    return out


def hiperf():
    """No trailers, server pids, a table of stacks, and symbols."""
    out = Made(sample_id_all=False, attr_size=120)
    out.event("hw-cpu-cycles", 0, 0, made.USUAL | made.CALLCHAIN | made.SERVER_PID, hz=4000)
    out.comm(7, "com.example.a.long.name")
    out.mmap(7, 0x400000, 0x1000, 0x3000, "/system/lib/libx.so")
    for time in 30, 10, 20:
        out.sample(1, time, 0, 7, 0x400010,
                   out.counted() + out.counted(300) + out.words(3 << 23 | 5), made.USER)
    nodes = {5: 1 << 63 | 6 << 40 | made.IN_USER % 2**40, 6: 9 << 40 | 0x400010, 9: 0x400110}
    out.features[197] = out.pack("IIII", 1, 7, 4096, 3) + b"".join(
        out.pack("IQ", *node) for node in nodes.items())
    out.features[192] = (out.pack("I", 1) + out.sized("/system/lib/libx.so") +
                         out.pack("IQQ", 3, 0x14000, 0x3000) + out.sized("") + out.pack("I", 2) +
                         out.pack("QI", 0x14000, 0x100) + out.sized("leaf") +
                         out.pack("QI", 0x14100, 0x100) + out.sized("caller"))
    return out


def simpleperf():
    """Both kinds of its symbols, and a copy of kallsyms in split records."""
    out = Made()
    out.event("cpu-cycles", 0, 0, hz=4000)
    whole = out.pack("IHHI", 32769, 0, 0, len(KALLSYMS)) + KALLSYMS.encode()
    out.add(32772, whole[:50])
    out.add(32772, whole[50:])
    out.add(32773)
    out.comm(7, "app")
    out.mmap(7, 0x400000, 0x1000, 0x1000, "/a.so")
    out.mmap(7, 0x500000, 0x1000, 0x10, "/b.so")
    for time, ip in enumerate((0x400010, 0x500020, WORK_FN + 1), 1):
        out.sample(1, time, 0, 7, ip, misc=made.KERNEL if ip > TEXT else made.USER)
    old = b"/a.so\0" + out.pack("IQIQI", 2, 0x8000, 1, 0x8010, 4) + b"in_a\0" + out.words(0x1000)
    new = b"\x0a\x05/b.so\x10\x02\x18\x40\x22\x0a\x08\x60\x10\x04\x1a\x04in_b\x32\x02\x08\x10"
    out.features[128] = out.pack("I", len(old)) + old
    out.features[132] = out.pack("I", len(new)) + new
    return out


def plain_item(kind, *numbers, text=""):
    return struct.pack(f"<BB{len(numbers)}Q", kind, len(numbers), *numbers) + text.encode() + b"\0"


def edges(all_edges):
    """Each is its time, CPU, kind, flags, arg and id."""
    distinct = sorted({edge[1:] for edge in all_edges})
    steps = [b[0] - a[0] for a, b in zip(all_edges[:1] + all_edges, all_edges)]
    longs = [step for step in steps if step >= 0xffff]
    planes = [distinct.index(edge[1:]) for edge in all_edges], [min(step, 0xffff) for step in steps]
    return b"".join((struct.pack("<QIII", all_edges[0][0], len(steps), len(longs),
                                 len(distinct)), *(bytes(value >> shift & 255 for value in plane)
                                                   for plane in planes for shift in (0, 8)),
                     struct.pack(f"<{len(longs)}Q",
                                 *longs), *(struct.pack("<QIHBB", id_, arg, cpu, kind, flags)
                                            for cpu, kind, flags, arg, id_ in distinct)))


def own(pipe=False, version=1, names={}, missed_switch=False):
    """A recording of ktoll's, as docs/format.md describes it: four chunks, a second apart."""
    def item(kind, *numbers, text=""):
        return plain_item(kind, *numbers, text=names.get(text, text))

    out = Made()
    out.event("cpu-clock", 1, 0, made.USUAL | made.CALLCHAIN, hz=997)
    out.event("ktoll:batch", 2, 0xfff0, made.USUAL | made.RAW,
              extra=(version << 48 | 0x6c6c6f746b, 0))

    def batch(kind, time, data):
        frame = made.ZSTD_HEAD + made.zstd_blocks(data, 1)
        out.sample(
            2, time, rest=out.raw(
                struct.pack("<QIII", 0xfff0, kind, len(data),
                            len(frame) << 16 | 20) + frame))

    none, index = 2**32 - 1, b""
    first = [item(1, SECOND), item(3, text="a note"), item(4, 0, 5, 0, text="nic"),
             item(4, 3, none, 0, text="NET_RX"), item(4, 6, none, WORK_FN, text="work_fn"),
             item(4, 2, 5, 0, text="nic"), item(5, 2, 0, text="events"), item(6, text="/a"),
             item(4, 8, none, TEXT, text="callback"), item(16, 1, 0, text="a.service"),
             item(11, 0, 0, text="[kernel]"), item(12, 0, TEXT, 64, text="hot"),
             item(7, 0, 0, 0, 0, none, 4, 1, 0, 0, 0, 0, 0),
             item(7, 0, 0, 1, 0, none, 0, 1, 5, 7, 7, 7, 1, text="app")]
    last = [item(13, 2, none, 0, 2, SECOND, 0, 0, 0, 0, 0, 0), item(2, 5 * SECOND)]
    for second in range(1, 5):
        start, end, offset = second * SECOND, (second + 1) * SECOND, len(out.data())
        batch(0, end, b"".join((*(first if second == 1 else [item(8, start, 0, 0)]),
                                item(9, end, 0, 2), item(10, end, 0, 1000), *last * (second == 4))))
        index += out.words(end, start + US,
                           *(out.data_offset() + at for at in (offset, len(out.data()))))
        out.sample(1, start + 35 * US, 0, 7, TEXT + 1, out.counted(made.IN_KERNEL, TEXT + 1))
        turn = [(1, 12, 0, 0, 1), (5, 13, 0, 0, 1), (10, 0, 0, 0, 0), (12, 3, 0, 3, 0),
                (13, 8, 0, 0, 9), (14, 9, 0, 0, 9), (15, 22, 0, 4, 900), (16, 23, 0, 4, 0),
                (20, 1, 3, 0, 0), (30, 4, 0, 1, 3), (31, 24, 0, 4, 64), (40, 5, 0, 0, 0),
                (50, 10, 1, 2, 9), (150, 11, 0, 0, 0), (200, 21, 0, 0, 7), (200, 13, 1, 0, 0)]
        if missed_switch:
            turn = sorted(turn[:1] + turn[2:] + [(33, 14, 0, 0, 1)])
        turn = [(0, 15, 0, 0, 0)] * (second == 1) + turn + [(10**6, 19, 0, 0, 0)] * (second == 4)
        batch(1, start + turn[-1][0] * US,
              edges([(start + us * US, 0, *rest) for us, *rest in turn]))
        out.add(made.ROUND)
    if pipe:
        return out.pipe()
    out.features[240] = index
    return out.file()


def copies():
    """A thread that blocks for 700 ns in compiled code, with a copy of its stack."""
    scene = made.Made()
    scene.flags += [17, 26]
    event = scene.event("cs", 1, 3, made.USUAL | made.ADDR | made.REGS_USER | made.STACK_USER,
                        regs=0x1c0)
    scene.comm(7, "seven")
    scene.mmap(7, 0x1000, 0x1000, 0, "//anon")
    scene.sample(
        event, 100, tid=7, ip=0x1010, misc=made.USER,
        rest=scene.words(2, 0x8000, 0x8000, 0x1010, 32, 0x8010, 0x1020, 0x8020, 0x1030, 32))
    scene.add(
        14,
        scene.stamp(event, (made.TID, made.TIME, made.CPU, made.IDENTIFIER), pid=7, tid=7, time=800,
                    cpu=0))
    scene.sample(event, 900, tid=7, ip=0x1010, misc=made.USER, rest=scene.words(0, 0))
    return scene
