/*
 * Tables as JSON. A document goes out a line of a table at a time, so a long table costs no more
 * memory than its lines. These fail only for lack of memory; write errors stay in the FILE.
 */
#ifndef KT_VIEW_JSON_H
#define KT_VIEW_JSON_H

#include "view/emit.h"
#include "view/page.h"

/* A document is its head, any number of tables, and its end. */
bool kt_json_head(const struct kt_page *page, const struct kt_result *result);
bool kt_json_bare_head(const struct kt_page *page);
bool kt_json_table(const struct kt_page *page, const char *key, const struct kt_table *table);
bool kt_json_end(const struct kt_page *page);

/* Adds one line of a table to the object that is open. */
void kt_json_fields(struct kt_emit *emit, const struct kt_page *page, const struct kt_field *fields,
		    const void *line);

#endif
