// Starts whichever pictures have data.
function redraw()
{
	if (tracks.length)
		setView(state.from, state.to);
	if (flame.root)
		drawFlame();
}

function setDark(isDark)
{
	document.documentElement.classList.toggle('dark', isDark);
	redraw();
}

const darkScheme = matchMedia('(prefers-color-scheme: dark)');

setDark(darkScheme.matches);
darkScheme.onchange = () => setDark(darkScheme.matches);
$('theme').onclick = () => setDark(!document.documentElement.classList.contains('dark'));
onresize = redraw;

document.querySelectorAll('table').forEach(makeSortable);
for (const button of document.querySelectorAll('button[data-end]'))
	button.onclick = () => {
		const cell = button.parentNode, head = cell.closest('table').tHead.rows[0].cells[cell.cellIndex];

		jump(Number(BigInt(button.dataset.end) - BigInt(data.start)), Number(cell.dataset.value), head.dataset.key.includes('wait'));
	};

$('no-time').hidden = !($('time-body').hidden = !tracks.length);
$('no-stacks').hidden = !($('stacks-body').hidden = !profile);
if (profile)
	startFlame();
if (tracks.length) {
	startHeat();
	startTimeline();
}
select(null);
