// Unpacks the data, which are flat arrays of records. Times are nanoseconds from `start`.
const data = JSON.parse(document.getElementById('data').textContent);
const duration = Math.max(data.duration, 1);

function records(array, width, make)
{
	const count = Math.floor(array.length / width);

	return Array.from({ length: count }, (_, i) => make(array, i * width));
}

const subjects = records(data.subjects, 3, (a, i) => ({ class: a[i], name: a[i + 1], tid: a[i + 2] }));

// A lane is its CPU and depth; then for each slice the gap before it, its length, its subject, and
// its wait plus one.
const lanes = data.lanes.map(array => {
	const count = (array.length - 2) / 4, column = () => new Float64Array(count);
	const lane = { cpu: array[0], depth: array[1], count, begins: column(), ends: column(), subjects: column(), waits: column() };

	for (let i = 0, at = 2, time = 0; i < count; i++) {
		lane.begins[i] = time += array[at++];
		lane.ends[i] = time += array[at++];
		lane.subjects[i] = array[at++];
		lane.waits[i] = array[at++] - 1;
	}
	return lane;
});

// Each step has the thousandths of four classes. They become running sums.
const LOADS = ['sched', 'workqueue', 'softirq', 'irq'];
const loads = data.loads.map(array => {
	const sums = new Float64Array(array.length + LOADS.length);

	array.forEach((share, i) => sums[i + LOADS.length] = sums[i] + share / 1000);
	return sums;
});

// A map is its class and measure; then for each cell its distance from the last, and its count.
const heatMaps = data.heat.filter(array => array.length > 2).map(([kind, measure, ...array]) => {
	const rows = data.heat_floors.length - 1;
	let place = 0;

	return {
		class: kind,
		measure,
		cells: records(array, 2, (a, i) => ({ column: Math.floor((place += a[i]) / rows), row: place % rows, count: a[i + 1] }))
	};
});

// Whatever a flame graph names, in either profile. Labels are names with no object.
const names = [], nameNumbers = new Map();

function nameNumber(name, object = '')
{
	const key = `${object}\n${name}`;

	if (!nameNumbers.has(key))
		nameNumbers.set(key, names.push({ name, object }) - 1);
	return nameNumbers.get(key);
}

// A node is its distance from its parent less one, and its site. Node 0 is the root.
function unpackProfile({ first, timed, events, nodes, ...profile })
{
	const sites = records(profile.sites, 2, (a, i) => nameNumber(a[i], a[i + 1]));
	const groups = records(profile.groups, 6, (a, i) => ({
		event: a[i],
		cpu: a[i + 1] - 1,
		comm: a[i + 4],
		CPU: a[i + 1] ? `CPU ${a[i + 1] - 1}` : 'any CPU',
		process: a[i + 2] > 1 ? `pid ${a[i + 2] - 1}` : a[i + 4],
		work: a[i + 3],
		cgroup: a[i + 5] ?? '[unknown]'
	}));
	const stacks = [];

	records(profile.stacks, 5, (a, i) => {
		const frames = [];

		for (let node = a[i + 2]; node; node -= 1 + nodes[2 * node - 2])
			frames.push(sites[nodes[2 * node - 1]]);
		stacks[a[i]] = { group: groups[a[i + 1]], frames, count: a[i + 3], weight: a[i + 4] };
	});
	return { first, timed, events, groups, stacks };
}

const profile = data.profile?.stacks.length ? unpackProfile(data.profile) : null;
const baseline = profile && data.baseline ? unpackProfile(data.baseline) : null;

// Time and weight are differences from the sample before. One in `stride` is here.
const samples = [];
for (let at = 0, time = 0, weight = 0, a = data.samples; at < a.length; at += 4)
	samples.push({ time: time += a[at], stack: profile.stacks[a[at + 1]], count: a[at + 2], weight: weight += a[at + 3] });
