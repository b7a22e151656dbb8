#include "recording/embedded.h"

#include <inttypes.h>

/* Both tools number these alike. */
enum { OF_KERNEL, OF_MODULE };
#define SIMPLEPERF_ELF 2

/* A file whose code at `offset` has the address `address` in its symbols. */
struct described {
	const char *path;
	uint64_t kind;
	uint64_t address;
	uint64_t offset;
	bool has_offset;
	struct kt_symtab symbols;
	bool out_of_memory;
};

static void described_deinit(struct described *file)
{
	kt_symtab_clear(&file->symbols);
}

static void add_symbol(struct described *file, uint64_t address, uint64_t size, const char *name)
{
	if (*name && !kt_symtab_add(&file->symbols, address, size, name, KT_SYMBOL_GLOBAL))
		file->out_of_memory = true;
}

static bool keep(struct kt_carried *carried, struct described *file)
{
	uint32_t number = kt_carried_add(
		carried, &(struct kt_object){ .path = file->kind == OF_KERNEL ? KT_KERNEL_OBJECT :
										file->path });
	struct kt_carried_table *table;

	if (number == KT_NONE || file->out_of_memory)
		return false;
	table = &carried->tables.at[number];
	if (!table->symbols.symbols.count) {
		kt_symtab_clear(&table->symbols);
		*table = (struct kt_carried_table){ file->symbols, file->address - file->offset,
						    !file->has_offset };
		file->symbols = (struct kt_symtab){ 0 };
	}
	return true;
}

static void read_hiperf(struct kt_cursor *cursor, struct described *file, struct kt_buffer *room)
{
	(void)room;
	file->path = kt_cursor_sized_text(cursor);
	file->kind = kt_cursor_u32(cursor);
	file->address = kt_cursor_u64(cursor);
	file->offset = kt_cursor_u64(cursor);
	file->has_offset = true;
	/* It gives the highest number where it found no code. */
	if (file->address == UINT64_MAX)
		file->address = file->offset = 0;
	kt_cursor_sized_text(cursor);
	for (uint32_t count = kt_cursor_u32(cursor); count && !cursor->bad; count--) {
		uint64_t address = kt_cursor_u64(cursor), size = kt_cursor_u32(cursor);

		add_symbol(file, address, size, kt_cursor_sized_text(cursor));
	}
}

static void read_simpleperf(struct kt_cursor *all, struct described *file, struct kt_buffer *room)
{
	struct kt_cursor cursor =
		kt_cursor_on(kt_cursor_bytes(all, kt_cursor_u32(all), 1), all->swap);

	(void)room;
	file->path = kt_cursor_text(&cursor);
	file->kind = kt_cursor_u32(&cursor);
	file->address = kt_cursor_u64(&cursor);
	for (uint32_t count = kt_cursor_u32(&cursor); count && !cursor.bad; count--) {
		uint64_t address = kt_cursor_u64(&cursor), size = kt_cursor_u32(&cursor);

		add_symbol(file, address, size, kt_cursor_text(&cursor));
	}
	file->has_offset = file->kind > SIMPLEPERF_ELF || cursor.left >= 8;
	if (file->kind <= SIMPLEPERF_ELF && file->has_offset)
		file->offset = kt_cursor_u64(&cursor);
	all->bad |= cursor.bad;
}

/* One field of a protocol buffer. */
struct field {
	uint64_t tag;
	uint64_t number;
	struct kt_cursor bytes;
};

static uint64_t read_varint(struct kt_cursor *cursor)
{
	uint64_t value = 0, byte = 0x80;

	for (int shift = 0; shift < 64 && byte & 0x80; shift += 7) {
		byte = kt_cursor_number(cursor, 1);
		value |= (byte & 0x7f) << shift;
	}
	return value;
}

static bool read_field(struct kt_cursor *cursor, struct field *field)
{
	enum { VARINT, FIXED64, SIZED, FIXED32 = 5 };
	uint64_t key, size = 0;

	if (!cursor->left)
		return false;
	key = read_varint(cursor);
	*field = (struct field){ key >> 3, key % 8 == VARINT ? read_varint(cursor) : 0 };
	if (key % 8 != VARINT)
		size = key % 8 == SIZED ? read_varint(cursor) : key % 8 == FIXED64 ? 8 : 4;
	field->bytes = kt_cursor_on(kt_cursor_bytes(cursor, size, 1), false);
	return !cursor->bad;
}

static const char *text_of(struct kt_cursor bytes, struct kt_buffer *room)
{
	room->count = 0;
	kt_buffer_add(room, bytes.at, bytes.left);
	kt_buffer_text(room, "");
	return room->bad ? "" : room->at;
}

static void read_symbol_message(struct kt_cursor message, struct described *file,
				struct kt_buffer *room)
{
	enum { ADDRESS = 1, SIZE, NAME };
	struct field fields[NAME + 1] = { 0 }, field;

	while (read_field(&message, &field))
		if (field.tag <= NAME)
			fields[field.tag] = field;
	add_symbol(file, fields[ADDRESS].number, fields[SIZE].number,
		   text_of(fields[NAME].bytes, room));
}

static void read_simpleperf_message(struct kt_cursor *all, struct described *file,
				    struct kt_buffer *room)
{
	enum { PATH = 1, KIND, ADDRESS, SYMBOL, DEX, ELF, MODULE };
	struct kt_cursor message = kt_cursor_on(kt_cursor_bytes(all, kt_cursor_u32(all), 1), false),
			 path = { 0 };
	struct field field, inner;

	file->has_offset = true;
	while (read_field(&message, &field)) {
		path = field.tag == PATH ? field.bytes : path;
		file->kind = field.tag == KIND ? field.number : file->kind;
		file->address = field.tag == ADDRESS ? field.number : file->address;
		if (field.tag == SYMBOL)
			read_symbol_message(field.bytes, file, room);
		if ((field.tag == ELF || field.tag == MODULE) && read_field(&field.bytes, &inner))
			file->offset = inner.number;
	}
	file->path = text_of(path, room);
	all->bad |= message.bad;
}

bool kt_embedded_read(struct kt_carried *carried, struct kt_file *file, struct kt_error *error)
{
	static const struct {
		unsigned int feature;
		size_t head;
		void (*read)(struct kt_cursor *cursor, struct described *file,
			     struct kt_buffer *room);
	} kinds[] = {
		{ KT_FEATURE_SIMPLEPERF_FILES, 0, read_simpleperf },
		{ KT_FEATURE_SIMPLEPERF_FILES2, 0, read_simpleperf_message },
		{ KT_FEATURE_HIPERF_SYMBOLS, 4, read_hiperf },
	};
	KT_CLEANUP(kt_buffer_free) struct kt_buffer room = { 0 };

	for (size_t i = 0; i < KT_COUNT(kinds); i++) {
		struct kt_cursor cursor = kt_file_feature(file, kinds[i].feature);

		kt_cursor_take(&cursor, 1, MIN(cursor.left, kinds[i].head));
		while (cursor.left) {
			KT_CLEANUP(described_deinit) struct described one = { 0 };

			kinds[i].read(&cursor, &one, &room);
			if (cursor.bad)
				return kt_fail(error,
					       "at byte %" PRIu64 ": the symbols are shorter than "
					       "their contents",
					       file->features[kinds[i].feature].offset);
			if (one.offset == UINT64_MAX)
				one.offset = one.has_offset = 0;
			if (room.bad || !keep(carried, &one))
				return kt_no_memory(error);
		}
	}
	return true;
}
