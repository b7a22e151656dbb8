/* A report as one page, which holds its data and its scripts, and asks for nothing else. */
#ifndef KT_EXPORT_HTML_H
#define KT_EXPORT_HTML_H

#include "view/page.h"

extern const struct kt_picture kt_html;

#endif
