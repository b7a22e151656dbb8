// The latency heat map. It always has the whole recording, and frames what the timeline shows.
const HEAT_HEIGHT = 150;
// From few spans to many, lighter or darker all the way.
const HEAT_COLOURS = ['#fdd49e', '#fdbb84', '#fc8d59', '#ef6548', '#d7301f', '#990000', '#4d0019'];
const DARK_HEAT_COLOURS = ['#5b2a6e', '#8c2981', '#b73779', '#de4968', '#f7705c', '#fe9f6d', '#fcfdbf'];
let heat = null;

function chooseHeat()
{
	const [kind, measure] = $('heat-choice').value.split(' ');
	const wanted = name => kind === 'kernel' ? name !== 'sched' : name === kind;
	const cells = new Map();

	for (const map of heatMaps.filter(map => wanted(map.class) && map.measure === measure))
		for (const cell of map.cells) {
			const key = `${cell.column} ${cell.row}`;

			cells.set(key, { ...cell, count: cell.count + (cells.get(key)?.count ?? 0) });
		}
	heat = { wanted, isWait: measure === 'wait', cells, low: Infinity, high: 0, most: 2 };
	for (const { row, count } of cells.values()) {
		heat.low = Math.min(heat.low, row);
		heat.high = Math.max(heat.high, row + 1);
		heat.most = Math.max(heat.most, count);
	}
	heat.low = Math.max(Math.min(heat.low, heat.high - 12), 0);
	heat.rowHeight = (HEAT_HEIGHT - AXIS) / (heat.high - heat.low);
	drawHeat();
}

const heatTimeAt = x => (x - GUTTER) / ($('heat').clientWidth - GUTTER) * duration;

// The cells are drawn once for each size and theme, and copied from then on.
function heatPicture({ width, colours }, key)
{
	const picture = element('canvas', { width: $('heat').width, height: $('heat').height });
	const pen = picture.getContext('2d'), step = data.heat_ns / duration * (width - GUTTER);
	const shades = document.documentElement.classList.contains('dark') ? DARK_HEAT_COLOURS : HEAT_COLOURS;
	const topOf = row => Math.round(HEAT_HEIGHT - (row - heat.low) * heat.rowHeight);

	pen.scale(devicePixelRatio, devicePixelRatio);
	pen.font = FONT;
	pen.textBaseline = 'middle';
	drawAxis({ pen, width, colours }, 0, duration, HEAT_HEIGHT);
	for (const { column, row, count } of heat.cells.values()) {
		const left = Math.round(GUTTER + column * step);

		pen.fillStyle = shades[Math.round(Math.log(count) / Math.log(heat.most) * (shades.length - 1))];
		pen.fillRect(left, topOf(row + 1), Math.max(Math.round(GUTTER + (column + 1) * step) - left, 1), topOf(row) - topOf(row + 1));
	}
	pen.fillStyle = colours.faint;
	for (let row = heat.high; row > heat.low; row -= Math.ceil(24 / heat.rowHeight))
		pen.fillText(span(data.heat_floors[row]), 0, topOf(row));
	return { picture, key };
}

const drawHeat = eachFrame(() => {
	const canvas = heat && prepare($('heat'), HEAT_HEIGHT), key = `${$('heat').width} ${canvas?.colours.ink}`;

	if (!(canvas?.width > GUTTER))
		return;
	heat.drawn = heat.drawn?.key === key ? heat.drawn : heatPicture(canvas, key);
	canvas.pen.drawImage(heat.drawn.picture, 0, 0, canvas.width, HEAT_HEIGHT);
	if (state.to - state.from < duration)
		drawRange(canvas, 0, duration, state, AXIS, HEAT_HEIGHT - AXIS);
});

// The cell under the pointer, or else one beside it.
function cellAt(x, y)
{
	const row = heat.low + Math.floor((HEAT_HEIGHT - y) / heat.rowHeight);
	const cell = [0, -2, 2].map(off => heat.cells.get(`${Math.floor(heatTimeAt(x + off) / data.heat_ns)} ${row}`)).find(Boolean);

	return cell && { ...cell, from: cell.column * data.heat_ns, least: data.heat_floors[row], most: data.heat_floors[row + 1] };
}

function showCell(cell)
{
	const to = cell.from + data.heat_ns;
	const slice = bestSlice(cell.from, to, (lane, i) => {
		const ns = heat.isWait ? lane.waits[i] : lengthOf(lane, i);

		return heat.wanted(subjects[lane.subjects[i]].class) && ns >= cell.least && ns < cell.most ? ns + 1 : 0;
	});

	if (slice)
		selectSlice(slice, heat.isWait);
	else
		selectRange(cell.from, to, true);
	zoomToSelection();
}

function startHeat()
{
	const kernel = ['run', 'wait'].filter(measure => heatMaps.some(map => map.class !== 'sched' && map.measure === measure));

	$('heat').hidden = $('heat-tools').hidden = !heatMaps.length;
	if (!heatMaps.length)
		return;
	for (const map of [...kernel.map(measure => ({ class: 'kernel', measure })), ...heatMaps])
		$('heat-choice').add(new Option(`${{ kernel: 'all kernel work', sched: 'tasks' }[map.class] ?? map.class}: ${map.measure}`, `${map.class} ${map.measure}`));
	$('heat-choice').onchange = chooseHeat;
	chooseHeat();
	followPointer($('heat'), (x, y) => cellAt(x, y) && showCell(cellAt(x, y)), (first, event, isFinal) => {
		selectRange(heatTimeAt(first.x), heatTimeAt(event.offsetX), isFinal);
		zoomToSelection();
	});
	showTips($('heat'), (x, y) => {
		const cell = cellAt(x, y);

		return cell && `${count(cell.count)} of ${span(cell.least)} to ${span(cell.most)}, in ${span(data.heat_ns)} from ${seconds(cell.from)}`;
	});
}
