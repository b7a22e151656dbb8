// The timeline. A CPU has its load, a lane for each depth in use, and its samples.
const GUTTER = 64, AXIS = 20, LOAD = 26, LANE = 15, TICKS = 9, LEAST_VIEW = 100;
const DEPTHS = ['task', 'work', 'softirq', 'tasklet', 'irq'];
const keptSlices = lanes.reduce((sum, lane) => sum + lane.count, 0);
const tracks = [];
let scrolled = 0, tracksHeight = 0;

{
	const byCpu = new Map();
	const trackOf = cpu => byCpu.get(cpu) ?? byCpu.set(cpu, { cpu, lanes: [], samples: [] }).get(cpu);

	lanes.forEach(lane => trackOf(lane.cpu).lanes.push(lane));
	loads.forEach((sums, cpu) => sums.length > LOADS.length && (trackOf(cpu).load = sums));
	for (const sample of data.duration ? samples : [])
		if (sample.stack.group.work !== 'blocked')
			trackOf(sample.stack.group.cpu).samples.push(sample);
	for (const track of [...byCpu.values()].sort((a, b) => a.cpu - b.cpu)) {
		track.top = tracksHeight;
		track.lanes.forEach((lane, i) => lane.top = track.top + LOAD + i * LANE);
		track.ticksTop = track.top + LOAD + track.lanes.length * LANE;
		track.bottom = tracksHeight = track.ticksTop + TICKS + 7;
		tracks.push(track);
	}
}

const timelineHeight = () => AXIS + Math.min(tracksHeight, Math.max(innerHeight * 0.6, 200));
const timeAt = x => state.from + (x - GUTTER) * (state.to - state.from) / ($('timeline').clientWidth - GUTTER);
const classOfWork = work => work === 'task' ? 'sched' : work.split(':')[0];

// Labels are offsets from the round time before the view, so they stay short at any zoom.
function drawAxis({ pen, width, colours }, from, to, height)
{
	const scale = (width - GUTTER) / (to - from), least = 110 / scale;
	const power = 10 ** Math.floor(Math.log10(least));
	const step = Math.max([1, 2, 5, 10].find(times => times * power >= least) * power, 1);
	const base = Math.floor(from / (100 * power)) * 100 * power;

	for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
		const x = Math.round(GUTTER + (time - from) * scale);

		pen.fillStyle = colours.rule;
		pen.fillRect(x, 2, 1, height - 2);
		pen.fillStyle = colours.faint;
		pen.fillText(`${base ? '+' : ''}${time > base ? span(time - base) : 0}`, x + 4, 9);
	}
}

// The running sum of one class at a time.
function loadAt(sums, kind, time)
{
	const steps = sums.length / LOADS.length - 1, place = clamp(time / data.load_ns, 0, steps);
	const step = Math.min(Math.floor(place), steps - 1), at = step * LOADS.length + kind;

	return (sums[at] + (place - step) * (sums[at + LOADS.length] - sums[at])) * data.load_ns;
}

// Kernel work lies at the bottom, where a little of it still shows. Paths would be far slower.
function drawLoad({ pen, width, colours }, track, ns)
{
	const sums = new Float32Array(width + 1), bottom = track.top + LOAD - 2, tops = new Int32Array(width + 1);

	for (let kind = LOADS.length; kind--;) {
		let before = loadAt(track.load, kind, state.from), left = GUTTER, from = 0, to = 0;

		pen.fillStyle = colours[LOADS[kind]];
		pen.globalAlpha = kind ? 1 : 0.45;
		for (let x = GUTTER; x <= width; x++) {
			const after = loadAt(track.load, kind, state.from + (x + 1 - GUTTER) * ns), under = tops[x];

			sums[x] += (after - before) / ns * (LOAD - 4);
			tops[x] = sums[x] + 0.7;
			before = after;
			if (under === from && tops[x] === to && x < width)
				continue;
			if (to > from)
				pen.fillRect(left, bottom - to, x - left, to - from);
			[left, from, to] = [x, under, tops[x]];
		}
	}
}

// Slices that end within a pixel that is drawn already are passed over. Those under a pixel are
// paler, and neighbours among them are drawn as one.
function drawLane({ pen, width, colours }, lane, ns)
{
	let colour = null, runStart = 0, runEnd = 0;
	const endRun = () => {
		pen.globalAlpha = 0.5;
		if (runEnd > runStart)
			pen.fillRect(runStart, lane.top, runEnd - runStart, LANE - 1);
		pen.globalAlpha = 1;
		runStart = runEnd;
	};

	for (let i = firstWhere(0, lane.count, i => lane.ends[i] >= state.from); i < lane.count && lane.begins[i] <= state.to;) {
		const subject = subjects[lane.subjects[i]];
		const left = Math.max(GUTTER + (lane.begins[i] - state.from) / ns, GUTTER);
		const right = Math.min(GUTTER + (lane.ends[i] - state.from) / ns, width);
		const x = Math.floor(left), drawn = state.from + (Math.floor(right) + 1 - GUTTER) * ns;

		if (colour !== colours[subject.class] || x > runEnd) {
			endRun();
			runStart = x;
		}
		if (colour !== colours[subject.class])
			pen.fillStyle = colour = colours[subject.class];
		runEnd = right - left < 1 ? x + 1 : x;
		if (right - left >= 1)
			pen.fillRect(x, lane.top, Math.floor(right) - x - (right - left > 4), LANE - 1);
		if (right - left > 24) {
			endRun();
			writeInside(pen, subject.name, left, lane.top + LANE / 2, right - left);
			colour = null;
		}
		i = firstWhere(i + 1, lane.count, i => lane.ends[i] >= drawn);
	}
	endRun();
}

function drawSamples({ pen, colours }, { samples, ticksTop }, ns)
{
	for (let i = firstWhere(0, samples.length, i => samples[i].time >= state.from); i < samples.length && samples[i].time <= state.to;) {
		const x = Math.floor((samples[i].time - state.from) / ns);

		pen.fillStyle = colours[classOfWork(samples[i].stack.group.work)] ?? colours.rule;
		pen.fillRect(GUTTER + x - 1, ticksTop + 2, 2, TICKS - 2);
		i = firstWhere(i + 1, samples.length, i => samples[i].time >= state.from + (x + 3) * ns);
	}
}

function drawTrack(canvas, track, ns)
{
	const { pen, width, colours } = canvas;

	pen.globalAlpha = 1;
	pen.fillStyle = colours.rule;
	pen.fillRect(0, track.top, width, 1);
	pen.fillStyle = colours.ink;
	pen.font = `bold ${FONT}`;
	pen.fillText(track.cpu < 0 ? 'any CPU' : `CPU ${track.cpu}`, 4, track.top + LOAD / 2);
	pen.font = FONT;
	pen.fillStyle = colours.faint;
	track.lanes.forEach(lane => pen.fillText(DEPTHS[lane.depth] ?? 'irq', 6, lane.top + LANE / 2));
	if (track.samples.length)
		pen.fillText('samples', 6, track.ticksTop + TICKS / 2 + 2);
	if (track.load)
		drawLoad(canvas, track, ns);
	pen.globalAlpha = 1;
	track.lanes.forEach(lane => drawLane(canvas, lane, ns));
	drawSamples(canvas, track, ns);
}

function drawRange({ pen, width, colours }, from, to, range, top, height)
{
	const [left, right] = [range.from, range.to].map(time => clamp(GUTTER + (time - from) / (to - from) * (width - GUTTER), GUTTER - 2, width + 2));

	pen.fillStyle = pen.strokeStyle = colours.ink;
	pen.globalAlpha = 0.1;
	pen.fillRect(left, top, right - left, height);
	pen.globalAlpha = 1;
	pen.strokeRect(left, top + 0.5, right - left, height - 1);
}

const drawTimeline = eachFrame(() => {
	const height = timelineHeight(), canvas = prepare($('timeline'), height);
	const { pen, width, colours } = canvas, ns = (state.to - state.from) / (width - GUTTER);
	const { selection } = state, track = tracks.find(track => track.cpu === selection?.cpu);

	if (width <= GUTTER)
		return;
	scrolled = clamp(scrolled, 0, tracksHeight - (height - AXIS));
	drawAxis(canvas, state.from, state.to, height);
	pen.save();
	pen.beginPath();
	pen.rect(0, AXIS, width, height);
	pen.clip();
	pen.translate(0, AXIS - scrolled);
	for (const track of tracks)
		if (track.bottom > scrolled && track.top < scrolled + height)
			drawTrack(canvas, track, ns);
	if (selection && selection.to >= state.from && selection.from <= state.to)
		drawRange(canvas, state.from, state.to, selection, track?.top ?? 0, track ? track.bottom - track.top : tracksHeight);
	pen.restore();
	pen.fillStyle = colours.faint;
	if (tracksHeight > height - AXIS)
		pen.fillRect(width - 4, AXIS + scrolled / tracksHeight * (height - AXIS), 4, (height - AXIS) ** 2 / tracksHeight);
});

function setView(from, to)
{
	const length = clamp(to - from, Math.min(LEAST_VIEW, duration), duration);

	state.from = clamp((from + to - length) / 2, 0, duration - length);
	state.to = state.from + length;
	$('view').textContent = `${span(length)} in view: --time ${seconds(state.from)},${seconds(state.to + 999)}`;
	drawTimeline();
	drawHeat();
}

function zoom(times, about = (state.from + state.to) / 2)
{
	setView(about - (about - state.from) / times, about + (state.to - about) / times);
}

function pan(part)
{
	const ns = part * (state.to - state.from);

	setView(state.from + ns, state.to + ns);
}

function zoomToSelection()
{
	const { from, to, cpu } = state.selection ?? { from: 0, to: duration };
	const margin = cpu === undefined ? 0 : to - from;

	scrolled = tracks.find(track => track.cpu === cpu)?.top ?? scrolled;
	setView(from - margin, to + margin);
}

function describeSlice({ lane, i })
{
	const subject = subjects[lane.subjects[i]];

	return `${subject.class === 'sched' ? 'task' : subject.class} ${subject.name}` +
	       `${subject.tid ? ` (${subject.tid})` : ''} on CPU ${lane.cpu} at ${seconds(lane.begins[i])}: ` +
	       `ran ${span(lane.ends[i] - lane.begins[i])}` +
	       (lane.waits[i] < 0 ? '' : `, after a wait of ${span(lane.waits[i])}`);
}

function select(selection, isFinal = true)
{
	state.selection = selection;
	$('selection').textContent = !selection ? 'Nothing is selected, so the flame graph has every sample.' :
		selection.slice ? `Selected ${selection.isWait ? 'the wait of ' : ''}${describeSlice(selection.slice)}` :
		`Selected ${span(selection.to - selection.from)}, from ${seconds(selection.from)} to ${seconds(selection.to)}`;
	drawTimeline();
	drawHeat();
	if (isFinal && profile)
		countStacks();
}

function selectSlice(slice, isWait = false)
{
	const { lane, i } = slice, begin = lane.begins[i];

	select({ from: isWait ? begin - lane.waits[i] : begin, to: isWait ? begin : lane.ends[i], cpu: lane.cpu, slice, isWait });
}

function selectRange(a, b, isFinal)
{
	select({ from: clamp(Math.min(a, b), 0, duration), to: clamp(Math.max(a, b), 0, duration) }, isFinal);
}

// The slice in that range with the highest score above 0.
function bestSlice(from, to, score, among = lanes)
{
	let best = null, highest = 0;

	for (const lane of among)
		for (let i = firstWhere(0, lane.count, i => lane.ends[i] >= from); i < lane.count && lane.begins[i] <= to; i++)
			if (score(lane, i) > highest) {
				highest = score(lane, i);
				best = { lane, i };
			}
	return best;
}

const lengthOf = (lane, i) => lane.ends[i] - lane.begins[i];

function sliceAt(x, y)
{
	const top = y - AXIS + scrolled, among = lanes.filter(lane => top >= lane.top && top < lane.top + LANE);
	const within = (slack) => bestSlice(timeAt(x - slack), timeAt(x + slack), (lane, i) => 1 + lengthOf(lane, i), among);

	return x < GUTTER || y < AXIS ? null : within(0.5) ?? within(3);
}

// A table's maximum. Its span may have left the CPU in between, or not be kept.
function jump(end, ns, isWait)
{
	const slice = bestSlice(end, end, (lane, i) => isWait ? +(lane.begins[i] === end && lane.waits[i] === ns) :
		(lane.ends[i] === end && lengthOf(lane, i) <= ns) * (1 + lengthOf(lane, i)));

	if (slice)
		selectSlice(slice, isWait);
	else
		selectRange(end - ns, end, true);
	zoomToSelection();
	$('time').scrollIntoView();
	$('timeline').focus({ preventScroll: true });
}

// Of kernel work, from the longest down.
function selectNextSlowest()
{
	const last = state.selection?.slice, most = last?.lane.depth ? lengthOf(last.lane, last.i) : Infinity;
	const slice = bestSlice(0, duration, (lane, i) => lane.depth && lengthOf(lane, i) < most ? lengthOf(lane, i) : 0);

	if (slice) {
		selectSlice(slice);
		zoomToSelection();
	}
}

function describePlace(x, y)
{
	const slice = sliceAt(x, y), top = y - AXIS + scrolled;
	const track = x >= GUTTER && y >= AXIS && tracks.find(track => top < track.bottom);

	if (slice || !track)
		return slice && describeSlice(slice);
	if (track.load && top < track.top + LOAD) {
		const [from, to] = [timeAt(x), timeAt(x + 1)];

		return LOADS.map((name, kind) => `${name === 'sched' ? 'task' : name} ` +
			percent((loadAt(track.load, kind, to) - loadAt(track.load, kind, from)) / (to - from))).join('\n');
	}
	const sample = track.samples[firstWhere(0, track.samples.length, i => track.samples[i].time >= timeAt(x - 2))];

	return top < track.ticksTop || !(sample?.time <= timeAt(x + 2)) ? null :
		[`${sample.stack.group.work}, on ${sample.stack.group.comm}`, ...sample.stack.frames.slice(0, 8).map(frame => names[frame].name)].join('\n');
}

function scrollTracks(pixels)
{
	const before = scrolled;

	scrolled = clamp(scrolled + pixels, 0, tracksHeight - (timelineHeight() - AXIS));
	drawTimeline();
	return scrolled !== before;
}

function startTimeline()
{
	const canvas = $('timeline');
	const zoomIn = $('zoom-in').onclick = () => zoom(2), zoomOut = $('zoom-out').onclick = () => zoom(0.5);

	takeKeys(canvas, {
		'+': zoomIn,
		'=': zoomIn,
		'-': zoomOut,
		'0': $('zoom-all').onclick = () => setView(0, duration),
		z: $('zoom-selection').onclick = zoomToSelection,
		n: $('next-slowest').onclick = selectNextSlowest,
		Escape: $('unselect').onclick = () => select(null),
		Enter: () => selectRange(state.from, state.to, true),
		ArrowLeft: () => pan(-0.2),
		ArrowRight: () => pan(0.2),
		ArrowUp: () => scrollTracks(-80),
		ArrowDown: () => scrollTracks(80)
	});
	followPointer(canvas, (x, y) => sliceAt(x, y) ? selectSlice(sliceAt(x, y)) : select(null), (first, event, isFinal) => {
		if (!first.shift)
			return selectRange(timeAt(first.x), timeAt(event.offsetX), isFinal);
		pan(-event.movementX / (canvas.clientWidth - GUTTER));
		scrollTracks(-event.movementY);
	});
	canvas.addEventListener('wheel', event => {
		const sideways = event.shiftKey ? event.deltaX + event.deltaY : Math.abs(event.deltaX) > Math.abs(event.deltaY) && event.deltaX;

		if (event.ctrlKey || event.metaKey)
			zoom(2 ** (-clamp(event.deltaY, -100, 100) / 150), timeAt(event.offsetX));
		else if (sideways)
			pan(sideways / canvas.clientWidth);
		else if (!scrollTracks(event.deltaY))
			return;
		event.preventDefault();
	}, { passive: false });
	showTips(canvas, describePlace);
	$('summary').hidden = keptSlices === data.slices;
	$('summary').textContent = `This is a summary: of ${count(data.slices)} spans, the lanes have ${count(keptSlices)}. ` +
		'They are the longest runs and waits of each work and task, and what ran around the very longest. ' +
		`Tables, loads and the heat map count them all, in steps of ${span(data.load_ns)} for loads. ` +
		'For every span of a part, export again with its --time.';
	setView(0, duration);
}
