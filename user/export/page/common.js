// What the pictures share. Names are untrusted, and reach the page only as text.
const $ = id => document.getElementById(id);
const FONT = '12px system-ui, sans-serif';
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const count = number => Math.round(number).toLocaleString('en-US');
const percent = share => `${(100 * share).toFixed(2)}%`;

// The time in view, and what is selected: a range, which may be of one slice on one CPU.
const state = { from: 0, to: duration, selection: null };

function span(ns)
{
	const [size, unit] = [[1e9, 's'], [1e6, 'ms'], [1e3, 'us'], [1, 'ns']].find(([size]) => ns >= size * 0.9995) ?? [1, 'ns'];

	return `${ns >= 1e12 || size === 1 ? Math.round(ns / size) : (ns / size).toPrecision(3)} ${unit}`;
}

// As --time takes it.
function seconds(ns)
{
	const digits = String(BigInt(data.start) + BigInt(Math.round(ns))).padStart(10, '0');

	return `${digits.slice(0, -9)}.${digits.slice(-9, -3)}`;
}

// The first index from `low` on for which the test holds, as it does for all after.
function firstWhere(low, high, test)
{
	while (low < high) {
		const middle = (low + high) >>> 1;

		if (test(middle))
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

function element(tag, properties, ...children)
{
	const made = Object.assign(document.createElement(tag), properties);

	made.append(...children);
	return made;
}

// Clears the canvas, and gives its pen, its width and the theme's colours.
function prepare(canvas, height)
{
	const width = canvas.clientWidth, scale = devicePixelRatio, pen = canvas.getContext('2d');
	const style = getComputedStyle(document.documentElement), colours = {};

	if (canvas.width !== Math.round(width * scale) || canvas.height !== Math.round(height * scale)) {
		canvas.width = Math.round(width * scale);
		canvas.height = Math.round(height * scale);
		canvas.style.height = `${height}px`;
	}
	pen.setTransform(scale, 0, 0, scale, 0, 0);
	pen.clearRect(0, 0, width, height);
	pen.font = FONT;
	pen.textBaseline = 'middle';
	for (const name of [...LOADS, 'tasklet', 'loss', 'mark', 'paper', 'ink', 'faint', 'rule', 'shade'])
		colours[name] = style.getPropertyValue(`--${name}`);
	return { pen, width, colours };
}

// In a coloured box of that width.
function writeInside(pen, text, x, y, width)
{
	const room = Math.floor((width - 6) / 7);

	pen.fillStyle = '#000';
	if (room >= 3)
		pen.fillText(text.length > room ? `${text.slice(0, room - 1)}\u2026` : text, x + 3, y, width - 5);
}

// However often it is called, it draws once a frame.
function eachFrame(draw)
{
	let due = false;

	return () => {
		if (!due)
			requestAnimationFrame(() => {
				due = false;
				draw();
			});
		due = true;
	};
}

function showTips(canvas, describe)
{
	const tip = $('tip');

	canvas.addEventListener('pointerleave', () => tip.hidden = true);
	canvas.addEventListener('pointermove', event => {
		tip.textContent = event.buttons ? '' : describe(event.offsetX, event.offsetY) ?? '';
		tip.hidden = !tip.textContent;
		tip.style.left = '0';
		tip.style.left = `${Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20)}px`;
		tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight)}px`;
	});
}

// `drag` gets the first event and the latest, and whether that is the last.
function followPointer(canvas, click, drag)
{
	canvas.onpointerdown = first => {
		const { offsetX: x, offsetY: y, shiftKey: shift } = first;
		let moved = false;

		if (first.button)
			return;
		canvas.setPointerCapture(first.pointerId);
		canvas.onpointermove = event => {
			if ((moved = moved || Math.abs(event.offsetX - x) + Math.abs(event.offsetY - y) > 3))
				drag({ x, shift }, event, false);
		};
		canvas.onpointerup = canvas.onpointercancel = event => {
			canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
			if (event.type === 'pointerup')
				moved ? drag({ x, shift }, event, true) : click(x, y);
		};
	};
}

function takeKeys(target, actions)
{
	target.onkeydown = event => {
		if (!event.ctrlKey && !event.metaKey && !event.altKey && actions[event.key]) {
			event.preventDefault();
			actions[event.key]();
		}
	};
}

// Names go upwards at first, and amounts downwards. What is not known goes last.
function makeSortable(table)
{
	const heads = [...table.tHead.rows[0].cells], body = table.tBodies[0];

	heads.forEach((head, column) => {
		const isName = head.className === 'name';
		const valueOf = ({ cells }) => isName ? cells[column].textContent : Number(cells[column].dataset.value);
		const onclick = () => {
			const up = head.ariaSort ? head.ariaSort === 'descending' : isName;
			const rows = [...body.rows].map(row => [valueOf(row), row]);

			rows.sort(([a], [b]) => Number.isNaN(a) - Number.isNaN(b) || (up ? 1 : -1) * (isName ? a.localeCompare(b, 'en', { numeric: true }) : a - b));
			heads.forEach(other => other.ariaSort = null);
			head.ariaSort = up ? 'ascending' : 'descending';
			rows.forEach(([, row]) => body.append(row));
		};

		if (head.className !== 'picture')
			head.replaceChildren(element('button', { onclick }, head.textContent));
	});
	return table;
}
