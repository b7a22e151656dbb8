// The flame graph, of the selected samples. A node finds its children only when it is drawn.
const ROW = 18;
// Each item is a stack with its part in the selection, or in the baseline.
const flame = { items: [], all: null, root: null, zoomed: null, cursor: null, boxes: [], matches: [] };

// `share` and `before` are parts of the two profiles.
function emptySum(name)
{
	return { name, count: 0, weight: 0, share: 0, before: 0 };
}

function addTo(sum, item)
{
	sum.count += item.count;
	sum.weight += item.weight;
	sum.share += item.share;
	sum.before += item.before;
	return sum;
}

function selectedSamples()
{
	const { from, to, cpu } = state.selection, sums = new Map();

	for (let i = firstWhere(0, samples.length, i => samples[i].time >= from); samples[i]?.time <= to; i++) {
		const { stack, count, weight } = samples[i];

		if (cpu !== undefined && stack.group.cpu !== cpu)
			continue;
		const sum = sums.get(stack) ?? sums.set(stack, { ...stack, count: 0, weight: 0 }).get(stack);

		sum.count += count * data.stride;
		sum.weight += weight * data.stride;
	}
	return [...sums.values()];
}

function itemsOf(stacks, event, isBaseline)
{
	const wanted = stacks.filter(stack => stack.group.event === event);
	const all = wanted.reduce((sum, stack) => sum + stack.weight, 0) || 1;

	return wanted.map(({ group, frames, count, weight }) => isBaseline ?
		{ group, frames, count: 0, weight: 0, share: 0, before: weight / all } :
		{ group, frames, count, weight, share: weight / all, before: 0 });
}

const isTimed = () => Number($('event').value) === profile.timed;
const amountOf = sum => isTimed() ? span(sum.weight) : `${count(sum.count)} sample${sum.count === 1 ? '' : 's'}`;
const isCompared = () => baseline && Number($('event').value) === profile.first;
const signed = change => `${change > 0 ? '+' : ''}${percent(change)}`;

function countStacks()
{
	const event = Number($('event').value);

	flame.items = itemsOf(state.selection ? selectedSamples() : profile.stacks, event, false);
	if (isCompared())
		flame.items = flame.items.concat(itemsOf(baseline.stacks, baseline.first, true));
	flame.all = flame.items.reduce(addTo, emptySum(nameNumber('all')));
	$('shown').textContent = (!state.selection ? `All ${amountOf(flame.all)}` :
		`${data.stride > 1 ? 'About ' : ''}${amountOf(flame.all)} in the selection` +
		(data.stride > 1 ? `, going by one sample in ${data.stride}` : '')) +
		(isCompared() ? ', beside the whole baseline.' : '.');
	$('diff-tools').hidden = !isCompared();
	$('flame-colours').textContent = isCompared() ? 'Orange has grown since the baseline, and blue has shrunk.' :
		'The kernel is orange, programs are blue, and matches are pink.';
	plantTree();
	search();
}

// A path has its label, the thread's name and the frames; bottom-up, the name comes last.
function plantTree()
{
	const by = $('by').value, up = $('bottom-up').checked;

	for (const group of [profile, baseline].flatMap(one => one?.groups ?? [])) {
		const label = by === 'nothing' || group[by] === group.comm ? [] : [group[by]];

		group.head = (up ? label : [...label, group.comm]).map(name => nameNumber(name));
		group.tail = up ? nameNumber(group.comm) : undefined;
	}
	flame.stepOf = ({ group: { head, tail }, frames }, depth) => {
		const at = depth - head.length;

		return at < 0 ? head[depth] : at === frames.length ? tail : frames[up ? at : frames.length - 1 - at];
	};
	flame.root = { ...flame.all, depth: 0, items: flame.items };
	zoomFlame(flame.root);
}

function childrenOf(parent)
{
	if (parent.children)
		return parent.children;
	const children = new Map();

	for (const item of parent.items) {
		const name = flame.stepOf(item, parent.depth);

		if (name === undefined)
			continue;
		if (!children.has(name))
			children.set(name, { ...emptySum(name), depth: parent.depth + 1, parent, items: [] });
		addTo(children.get(name), item).items.push(item);
	}
	parent.items = null;
	return parent.children = [...children.values()].sort((a, b) => b.share - a.share || b.before - a.before);
}

function layOut(width)
{
	const key = isCompared() && $('widths-before').checked ? 'before' : 'share', whole = flame.zoomed[key];
	const boxes = whole ? [{ node: flame.zoomed, left: 0, width }] : [];

	for (let { node, left } of boxes)
		for (const child of childrenOf(node)) {
			const box = { node: child, left, width: child[key] / whole * width };

			left += box.width;
			if (box.width >= 1)
				boxes.push(box);
		}
	for (let node = flame.zoomed.parent; node; node = node.parent)
		boxes.push({ node, left: 0, width, isAbove: true });
	return boxes;
}

// Neighbours differ a little in lightness, by their names.
function colourOf(node, colours)
{
	const { name, object } = names[node.name], light = 66 + name.length * 7 % 13;
	const change = (node.share - node.before) / Math.max(node.share, node.before);

	if (flame.matches[node.name])
		return colours.mark;
	if (isCompared())
		return `hsl(${change > 0 ? 26 : 202} ${Math.min(Math.abs(change) * 400, 90)}% ${86 - Math.abs(change) * 30}%)`;
	if (!object)
		return 'hsl(210 10% 76%)';
	return /^\[(?!unknown|vdso|anon)/.test(object) ? `hsl(38 90% ${light - 4}%)` : `hsl(202 75% ${light}%)`;
}

const drawFlame = eachFrame(() => {
	flame.boxes = layOut($('flame').clientWidth);
	const depth = flame.boxes.reduce((most, box) => Math.max(most, box.node.depth), 0);
	const { pen, colours } = prepare($('flame'), Math.min((depth + 1) * ROW, 16000 / devicePixelRatio));

	for (const { node, left, width, isAbove } of flame.boxes) {
		pen.globalAlpha = isAbove ? 0.6 : 1;
		pen.fillStyle = colourOf(node, colours);
		pen.fillRect(left, node.depth * ROW, width - (width > 3) * 0.7, ROW - 1);
		writeInside(pen, names[node.name].name, left, (node.depth + 0.5) * ROW, width);
	}
	const chosen = document.activeElement === $('flame') && flame.boxes.find(box => box.node === flame.cursor);

	pen.globalAlpha = 1;
	pen.lineWidth = 2;
	pen.strokeStyle = colours.ink;
	if (chosen)
		pen.strokeRect(chosen.left + 1, chosen.node.depth * ROW + 1, chosen.width - 2, ROW - 3);
});

function describeNode(node)
{
	const { name, object } = names[node.name];

	return `${name}${object && ` in ${object}`}: ${amountOf(node)}, ${percent(node.share)}` +
	       (isCompared() ? `, from ${percent(node.before)} (${signed(node.share - node.before)})` : '');
}

function moveCursor(node)
{
	flame.cursor = node ?? flame.cursor;
	$('frame').textContent = describeNode(flame.cursor);
	drawFlame();
}

function zoomFlame(node)
{
	moveCursor(flame.zoomed = node);
	if (names[node.name].object)
		chooseFunction(node.name);
}

function search()
{
	const text = $('search').value.toLowerCase();
	const matches = flame.matches = names.map(({ name }) => Boolean(text) && name.toLowerCase().includes(text));
	const has = name => matches[name];
	const found = flame.items.filter(({ group, frames }) => text && (frames.some(has) || group.head.some(has) || has(group.tail)));
	const sum = found.reduce(addTo, emptySum());

	$('matched').textContent = text && `${amountOf(sum)}, ${percent(sum.share)}`;
	drawFlame();
	listFunctions();
}

function startFlame()
{
	const canvas = $('flame'), events = new Set(profile.groups.map(group => group.event));
	const nodeAt = (x, y) => flame.boxes.find(({ node, left, width }) => node.depth === Math.floor(y / ROW) && x >= left && x < left + width)?.node;
	const move = pick => () => {
		moveCursor(pick(flame.boxes.map(box => box.node), flame.cursor));
		canvas.parentNode.scrollTop = flame.cursor.depth * ROW - canvas.parentNode.clientHeight / 2;
	};
	const beside = step => move((nodes, cursor) => {
		const row = nodes.filter(node => node.depth === cursor.depth);

		return row[row.indexOf(cursor) + step];
	});

	events.forEach(event => $('event').add(new Option(profile.events[event], event, false, event === profile.first)));
	$('event-tools').hidden = events.size < 2;
	$('event').onchange = countStacks;
	$('by').onchange = $('bottom-up').onchange = $('widths-before').onchange = () => {
		plantTree();
		search();
	};
	$('search').oninput = search;
	canvas.onfocus = canvas.onblur = drawFlame;
	canvas.onclick = event => zoomFlame(nodeAt(event.offsetX, event.offsetY) ?? flame.zoomed);
	showTips(canvas, (x, y) => nodeAt(x, y) && describeNode(nodeAt(x, y)));
	takeKeys(canvas, {
		ArrowUp: move((nodes, cursor) => cursor.parent),
		ArrowDown: move((nodes, cursor) => nodes.find(node => node.parent === cursor)),
		ArrowLeft: beside(-1),
		ArrowRight: beside(1),
		Enter: () => zoomFlame(flame.cursor),
		Escape: () => zoomFlame(flame.root),
		'/': () => $('search').focus()
	});
}
