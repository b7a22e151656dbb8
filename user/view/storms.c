#include "view/storms.h"

#include "view/hotspots.h"

/* Fewer interrupts than this say nothing of a line. */
#define LEAST_UNHANDLED 100

#define FIELD(key, member, type) KT_FIELD(struct kt_storm, key, "", member, type, KT_ALWAYS)

static const struct kt_field fields[] = {
	KT_WORK_LABEL_FIELDS(struct kt_storm),
	FIELD("device", device, KT_TEXT),
	FIELD("driver", driver, KT_TEXT),
	FIELD("interface", interface, KT_TEXT),
	FIELD("affinity", affinity, KT_TEXT),
	FIELD("effective_affinity", effective_affinity, KT_TEXT),
	FIELD("heavy", is_heavy, KT_FLAG),
	FIELD("unhandled", is_unhandled, KT_FLAG),
	FIELD("cpu", cpu, KT_ID),
	FIELD("peak_percent", peak_percent, KT_PERCENT),
	FIELD("count", count, KT_NUMBER),
	FIELD("rate", rate, KT_REAL),
	FIELD("peak_rate", peak_rate, KT_REAL),
	FIELD("handled_percent", handled_percent, KT_PERCENT),
	FIELD("total_ns", total_ns, KT_DURATION),
	FIELD("self_ns", own_ns, KT_DURATION),
	FIELD("set_off_ns", set_off_ns, KT_DURATION),
	FIELD("ksoftirqd.self_ns", handed_off_ns, KT_DURATION),
	FIELD("ksoftirqd.count", handed_off_runs, KT_NUMBER),
	FIELD("gap.p1_ns", gap_p1_ns, KT_DURATION),
	FIELD("gap.p50_ns", gap_p50_ns, KT_DURATION),
	FIELD("gap.p99_ns", gap_p99_ns, KT_DURATION),
	FIELD("gap.max_ns", gap_max_ns, KT_DURATION),
	FIELD("gap.histogram", gaps, KT_HISTOGRAM),
	FIELD("step_ns", step_ns, KT_DURATION),
	{ 0 },
};

/* What the judging of a source takes. */
struct measure {
	double peak;
	uint32_t cpu;
};

struct line {
	uint64_t count;
	uint64_t unhandled;
	uint32_t work; /* Its heaviest handler, which names it. */
	uint64_t work_ns;
	bool is_wanted;
};

static bool measure_lines(struct kt_map *lines, const struct kt_result *result)
{
	kt_vec_each(row, &result->tally->works) {
		const struct kt_work *work = &result->catalog->works.at[row->work];
		struct line *line;

		if (work->irq == KT_NONE || !kt_cpus_select(&result->filter->cpus, row->cpu))
			continue;
		line = kt_map_get(lines, work->irq);
		if (!line)
			return false;
		line->count += row->sums[KT_SUM_LINE];
		line->unhandled += row->sums[KT_SUM_LINE_UNHANDLED];
		line->is_wanted |= kt_filter_work(result->filter, work);
		if (row->sums[KT_SUM_SELF_NS] >= line->work_ns) {
			line->work = row->work;
			line->work_ns = row->sums[KT_SUM_SELF_NS];
		}
	}
	return true;
}

static double per_second(uint64_t count, uint64_t ns)
{
	return ns ? (double)count * KT_SECOND / (double)ns : 0;
}

static bool describe(struct kt_storm *storm, const struct kt_result *result, uint32_t work)
{
	const struct kt_source *source = &result->sources->all.at[storm->source];
	const struct kt_catalog *catalog = result->catalog;
	struct kt_work named = catalog->works.at[work];
	uint64_t most = 0;
	char title[KT_TITLE_MAX];

	storm->device = kt_catalog_fact(catalog, KT_FACT_DEVICE, named.irq);
	storm->driver = kt_catalog_fact(catalog, KT_FACT_DRIVER, named.irq);
	storm->interface = kt_catalog_fact(catalog, KT_FACT_INTERFACE, named.irq);
	storm->affinity = kt_catalog_fact(catalog, KT_FACT_AFFINITY, named.irq);
	storm->effective_affinity = kt_catalog_fact(catalog, KT_FACT_EFFECTIVE_AFFINITY, named.irq);
	for (size_t i = 0; i < KT_SOURCE_STEPS; i++)
		most = MAX(most, source->steps[i].arrivals);
	storm->step_ns = result->sources->step_ns;
	storm->count = source->arrivals;
	storm->rate = per_second(source->arrivals, kt_result_duration(result));
	storm->peak_rate = MAX(per_second(most, storm->step_ns), storm->rate);
	storm->own_ns = source->own_ns;
	storm->set_off_ns = source->set_off_ns;
	storm->total_ns = source->own_ns + source->set_off_ns;
	storm->handed_off_ns = source->handed_off_ns;
	storm->handed_off_runs = source->handed_off_runs;
	storm->gaps = &source->gaps;
	storm->gap_p1_ns = kt_dist_percentile(&source->gaps, 1);
	storm->gap_p50_ns = kt_dist_percentile(&source->gaps, 50);
	storm->gap_p99_ns = kt_dist_percentile(&source->gaps, 99);
	storm->gap_max_ns = source->gaps.count ? source->gaps.peak.ns : KT_UNKNOWN;
	if (!kt_label_work(&storm->label, result->catalog, work))
		return false;
	if (named.form != KT_FORM_IRQ_THREAD)
		return true;
	named.form = KT_FORM_HANDLER;
	storm->label.form = kt_form_name(named.form);
	storm->label.title = kt_intern_text(&result->catalog->texts, kt_work_title(&named, title));
	return storm->label.title;
}

static bool judge(struct kt_storms *storms, const struct kt_result *result, uint32_t number,
		  const struct measure *measure, const struct kt_map *lines)
{
	uint32_t work = result->sources->all.at[number].work;
	const struct line *line = kt_map_find(lines, result->catalog->works.at[work].irq);
	struct kt_storm storm = { number, .cpu = measure->cpu, .peak_percent = 100 * measure->peak,
				  .handled_percent = NAN };
	struct kt_storm *place = &storms->heaviest;

	if (line ? !line->is_wanted :
		   !kt_filter_work(result->filter, &result->catalog->works.at[work]))
		return true;
	storm.is_heavy = storm.peak_percent >= storms->percent;
	if (line && line->count) {
		storm.handled_percent = 100 - kt_percent(line->unhandled, line->count);
		storm.is_unhandled = line->unhandled >= LEAST_UNHANDLED &&
				     2 * line->unhandled > line->count;
	}
	if (storm.is_heavy || storm.is_unhandled)
		place = kt_table_reach(&storms->table, storms->table.count);
	else if (storm.peak_percent <= place->peak_percent)
		return true;
	if (!place)
		return false;
	*place = storm;
	return describe(place, result, line ? line->work : work);
}

static bool find_storms(struct kt_storms *storms, const struct kt_result *result)
{
	const struct kt_sources *sources = result->sources;
	KT_AUTO_FREE struct measure *measures = calloc(sources->all.count + 1, sizeof(*measures));
	KT_CLEANUP(kt_map_clear) struct kt_map lines = KT_MAP_OF(struct line);

	if (!measures || !measure_lines(&lines, result))
		return false;
	kt_vec_each(tie, &sources->ties) {
		double peak = tie->key.kind == KT_TIE_CPU ?
				      kt_tie_peak(tie, kt_result_duration(result)) :
				      0;

		if (peak > 0 && peak > measures[tie->key.source].peak)
			measures[tie->key.source] = (struct measure){ peak, tie->key.what };
	}
	for (uint32_t number = 0; number < sources->all.count; number++)
		if (measures[number].peak > 0 &&
		    !judge(storms, result, number, &measures[number], &lines))
			return false;
	return true;
}

bool kt_storms_init(struct kt_storms *storms, const struct kt_page *page,
		    const struct kt_result *result)
{
	KT_CLEANUP(kt_table_deinit) struct kt_table hotspots = { 0 };

	*storms = (struct kt_storms){ KT_TABLE_OF(struct kt_storm, fields),
				      .percent = isnan(page->least_percent) ? KT_STORM_PERCENT :
									      page->least_percent };
	if (!result->sources)
		return true;
	if (!find_storms(storms, result) ||
	    (storms->table.count && result->profile &&
	     !kt_hotspots_init(&hotspots, result, KT_BY_WORK | KT_BY_FUNCTION, KT_NONE)))
		return false;
	kt_table_sort(&storms->table, (const char *const[]){ "unhandled", "total_ns", NULL });
	for (size_t i = 0; i < storms->table.count; i++)
		if (!kt_storm_explain(kt_table_line(&storms->table, i), result, &hotspots) ||
		    !kt_storm_advise(kt_table_line(&storms->table, i), result))
			return false;
	return true;
}

void kt_storms_deinit(struct kt_storms *storms)
{
	for (size_t i = 0; i < storms->table.count; i++) {
		struct kt_storm *storm = kt_table_line(&storms->table, i);

		for (int part = 0; part < KT_STORM_PARTS; part++)
			kt_table_deinit(&storm->parts[part]);
	}
	kt_table_deinit(&storms->table);
}
