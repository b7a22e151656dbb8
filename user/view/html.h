/* Tables as HTML, which needs no script to be read. Write errors stay in the FILE. */
#ifndef KT_VIEW_HTML_H
#define KT_VIEW_HTML_H

#include "view/text.h"

/* The text is untrusted, and comes out as a terminal would get it. */
void kt_html_element(FILE *out, const char *tag, const char *text);

/* As kt_print_table(), and with any histograms that the table has. `heading` may be NULL. */
void kt_html_table(const struct kt_page *page, const char *heading, const struct kt_table *table,
		   const struct kt_text_column *columns, size_t limit);

#endif
