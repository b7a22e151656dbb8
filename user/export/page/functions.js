// The table of functions, and the callers and callees of one. A stack counts once for each.
const FUNCTIONS = 200;
let chosenFunction;

// `pick` gives the names that a stack counts for, maybe more than once.
function sumBy(pick)
{
	const sums = new Map();

	for (const item of flame.items)
		for (const name of pick(item.frames)) {
			const sum = sums.get(name) ?? sums.set(name, emptySum(name)).get(name);

			if (sum.last !== item)
				addTo(sum, item).last = item;
		}
	return sums;
}

// A column is its title, a line's value, and that as text.
function showFunctions(id, lines, columns)
{
	const cell = (value, text) => {
		const made = element('td', {}, text(value));

		made.dataset.value = value;
		return made;
	};
	const rows = lines.slice(0, FUNCTIONS).map(line => {
		const { name, object } = names[line.name];

		return element('tr', {}, ...columns.map(([, value, text]) => cell(value(line), text)),
			element('td', { className: 'name', title: name }, element('button', { onclick: () => chooseFunction(line.name) }, name)),
			element('td', { className: 'name' }, object));
	});
	const heads = [...columns.map(([title]) => element('th', {}, title)), ...['FUNCTION', 'OBJECT'].map(title => element('th', { className: 'name' }, title))];

	$(id).replaceChildren(makeSortable(element('table', {}, element('thead', {}, element('tr', {}, ...heads)), element('tbody', {}, ...rows))));
}

function amountColumn(title, sumOf)
{
	return [title, line => isTimed() ? sumOf(line).weight : sumOf(line).count, isTimed() ? span : count];
}

function chooseFunction(chosen)
{
	chosenFunction = chosen;
	for (const [id, title, step] of [['callers', 'Callers', 1], ['callees', 'Callees', -1]]) {
		const sums = sumBy(frames => frames.includes(chosen) ? frames.filter((_, i) => frames[i - step] === chosen) : []);

		$(`${id}-title`).textContent = chosen === undefined ? title : `${title} of ${names[chosen].name}`;
		showFunctions(id, [...sums.values()].sort((a, b) => b.share - a.share),
			[amountColumn(isTimed() ? 'TIME' : 'SAMPLES', line => line), ['SHARE', line => line.share, percent]]);
	}
}

function listFunctions()
{
	const totals = sumBy(frames => frames), selves = sumBy(frames => frames.slice(0, 1));
	const nothing = emptySum(), self = line => selves.get(line.name) ?? nothing;
	const change = line => self(line).share - self(line).before;
	const lines = [...totals.values()].filter(line => !$('search').value || flame.matches[line.name]);
	const rank = isCompared() ? line => Math.abs(change(line)) : line => self(line).share;

	lines.sort((a, b) => rank(b) - rank(a) || b.share - a.share);
	showFunctions('functions', lines, [
		amountColumn(isTimed() ? 'TIME' : 'SAMPLES', self), ['SELF', line => self(line).share, percent],
		...isCompared() ? [['BEFORE', line => self(line).before, percent], ['CHANGE', change, signed]] : [],
		['TOTAL', line => line.share, percent]
	]);
	$('more-functions').textContent = lines.length > FUNCTIONS ? `${count(lines.length - FUNCTIONS)} more; search to see them.` : '';
	chooseFunction(lines.some(line => line.name === chosenFunction) ? chosenFunction : lines[0]?.name);
}
