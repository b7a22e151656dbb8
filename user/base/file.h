/* The small text files of /proc and /sys. */
#ifndef KT_BASE_FILE_H
#define KT_BASE_FILE_H

/* The whole file less its last newline, to be freed; or NULL, with errno set. */
char *kt_read_text(const char *path_format, ...) __attribute__((format(printf, 1, 2)));

/* The number in /proc/sys/kernel/NAME. */
long kt_kernel_setting(const char *name, long if_absent);

#endif
