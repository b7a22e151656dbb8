#include "base/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/statvfs.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/util.h"

#define PIECE 65536
#define GZIP_ONLY (16 + MAX_WBITS)

enum packing { PLAIN, GZIP, ZSTD };

struct unpacker {
	enum packing packing;
	z_stream gzip;
	ZSTD_DCtx *zstd;
	bool whole; /* The input could end here. */
	uint64_t taken;
	uint64_t room;
	const char *folder;
	const struct kt_patience *patience;
	int out;
};

bool kt_should_retry(const struct kt_patience *patience)
{
	int code = errno;
	bool retry = code == EINTR &&
		     !(patience && patience->gives_up && patience->gives_up(patience->context));

	errno = code;
	return retry;
}

ssize_t kt_read_fully(int fd, void *bytes, size_t size, const struct kt_patience *patience)
{
	size_t got = 0;

	while (got < size) {
		ssize_t more = read(fd, (char *)bytes + got, size - got);

		if (more < 0 && kt_should_retry(patience))
			continue;
		if (more <= 0)
			return more ? -1 : (ssize_t)got;
		got += more;
	}
	return (ssize_t)got;
}

bool kt_write_fully(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t more =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));

		if (more < 0)
			return false;
		done += more;
	}
	return true;
}

static enum packing packing_of(struct kt_bytes head)
{
	if (head.size < 4)
		return PLAIN;
	if (kt_load(head.at, 4, false) == ZSTD_MAGICNUMBER)
		return ZSTD;
	return memcmp(head.at, "\x1f\x8b\x08", 3) ? PLAIN : GZIP;
}

bool kt_is_packed(struct kt_bytes head)
{
	return packing_of(head) != PLAIN;
}

static void unpacker_deinit(struct unpacker *unpacker)
{
	inflateEnd(&unpacker->gzip);
	ZSTD_freeDCtx(unpacker->zstd);
	kt_close_at(&unpacker->out);
}

static bool put(struct unpacker *unpacker, const void *bytes, size_t size, struct kt_error *error)
{
	if (size > unpacker->room)
		return kt_fail(error,
			       "its copy would take over half of the free space in %s; set TMPDIR",
			       unpacker->folder);
	unpacker->room -= size;
	return kt_write_fully(unpacker->out, bytes, size) ||
	       kt_fail(error, "cannot copy it to %s: %m; set TMPDIR", unpacker->folder);
}

/* Returns the cause of a failure, or NULL. */
static const char *step(struct unpacker *unpacker, ZSTD_inBuffer *in, ZSTD_outBuffer *out)
{
	z_stream *gzip = &unpacker->gzip;
	int status;

	if (unpacker->packing == ZSTD) {
		size_t more = ZSTD_decompressStream(unpacker->zstd, out, in);

		unpacker->whole = !more;
		return ZSTD_isError(more) ? ZSTD_getErrorName(more) : NULL;
	}
	gzip->next_in = (const Bytef *)in->src + in->pos;
	gzip->avail_in = in->size - in->pos;
	gzip->next_out = out->dst;
	gzip->avail_out = out->size;
	status = inflate(gzip, Z_NO_FLUSH);
	in->pos = in->size - gzip->avail_in;
	out->pos = out->size - gzip->avail_out;
	unpacker->whole = status == Z_STREAM_END;
	if (unpacker->whole)
		status = inflateReset(gzip);
	return status == Z_OK || status == Z_BUF_ERROR ? NULL : gzip->msg ?: zError(status);
}

static bool feed(struct unpacker *unpacker, struct kt_bytes bytes, struct kt_error *error)
{
	ZSTD_inBuffer in = { bytes.at, bytes.size, 0 };
	char piece[PIECE];

	if (unpacker->packing == PLAIN)
		return put(unpacker, bytes.at, bytes.size, error);
	for (bool more = true; more;) {
		ZSTD_outBuffer out = { piece, sizeof(piece), 0 };
		const char *why = step(unpacker, &in, &out);

		if (why)
			return kt_fail(error, "its compression is damaged near byte %llu: %s",
				       (unsigned long long)(unpacker->taken + in.pos), why);
		if (!put(unpacker, piece, out.pos, error))
			return false;
		more = in.pos < in.size || (out.pos == out.size && !unpacker->whole);
	}
	unpacker->taken += bytes.size;
	return true;
}

static bool copy(struct unpacker *unpacker, int fd, struct kt_bytes head, struct kt_error *error)
{
	char piece[PIECE], path[PATH_MAX];
	struct statvfs disk;

	snprintf(path, sizeof(path), "%s/ktoll.XXXXXX", unpacker->folder);
	unpacker->out = mkostemp(path, O_CLOEXEC);
	if (unpacker->out < 0 || unlink(path) || fstatvfs(unpacker->out, &disk))
		return kt_fail(error, "cannot copy it to %s: %m; set TMPDIR", unpacker->folder);
	unpacker->room = disk.f_blocks ? (uint64_t)disk.f_bavail * disk.f_frsize / 2 : UINT64_MAX;
	unpacker->zstd = ZSTD_createDCtx();
	if (!unpacker->zstd || inflateInit2(&unpacker->gzip, GZIP_ONLY) != Z_OK)
		return kt_no_memory(error);
	while (head.size) {
		ssize_t got;

		if (!feed(unpacker, head, error))
			return false;
		got = kt_read_fully(fd, piece, sizeof(piece), unpacker->patience);
		if (got < 0)
			return kt_fail(error, "cannot read it: %m");
		head = (struct kt_bytes){ piece, got };
	}
	return !lseek(unpacker->out, 0, SEEK_SET) || kt_fail(error, "cannot read its copy: %m");
}

int kt_unpack(int fd, struct kt_bytes head, bool *cut, const struct kt_patience *patience,
	      struct kt_error *error)
{
	KT_CLEANUP(unpacker_deinit)
	struct unpacker unpacker = { .packing = packing_of(head),
				     .whole = true,
				     .folder = secure_getenv("TMPDIR") ?: "/var/tmp",
				     .patience = patience,
				     .out = -1 };

	if (!copy(&unpacker, fd, head, error))
		return -1;
	*cut = !unpacker.whole;
	fd = unpacker.out;
	unpacker.out = -1;
	return fd;
}
