#include "recording/namer.h"

#include "recording/items.h"
#include "symbols/elf.h"

/* Past this, the tables of symbols are dropped, and read again when they are next needed. */
#define TABLE_BYTES_MAX (64UL * 1024 * 1024)

static void drop_tables(struct kt_namer *namer)
{
	kt_vec_each(object, &namer->objects) {
		kt_symtab_clear(&object->table);
		object->loaded = false;
	}
	namer->table_bytes = 0;
}

void kt_namer_deinit(struct kt_namer *namer)
{
	drop_tables(namer);
	kt_vec_each(object, &namer->objects)
		kt_jit_reader_deinit(&object->jit);
	kt_vec_free(&namer->objects);
	kt_intern_clear(&namer->written);
	kt_vec_free(&namer->numbers);
	kt_intern_clear(&namer->paths);
	kt_intern_clear(&namer->keys);
}

/* A later chunk may list an object again, and under another number. */
static uint32_t add_object(struct kt_namer *namer, struct kt_buffer *items,
			   struct kt_hit_object hit, struct kt_writer *writer)
{
	struct kt_item item = { KT_ITEM_OBJECT, hit.object.path,
				.object = { hit.object.device, hit.object.inode,
					    hit.object.generation + 1 } };
	uint32_t number;

	hit.object.path = kt_intern_text(&namer->paths, hit.object.path);
	number = hit.object.path ? kt_intern(&namer->keys, &hit.object, sizeof(hit.object)) :
				   KT_NONE;
	if (number != namer->objects.count)
		return number;
	memcpy(item.object.build_id, &hit.opened.binary.build_id, sizeof(struct kt_build_id));
	kt_item_write(items, &item);
	kt_writer_build_id(writer, hit.object.path, &hit.opened.binary.build_id, false);
	return kt_vec_push(&namer->objects, (struct kt_named_object){ hit }) ? number : KT_NONE;
}

/* A JIT may write a function down long after it has run, so none waits for a sample. */
static bool write_jit_functions(struct kt_buffer *items, struct kt_named_object *object,
				uint32_t number)
{
	const struct kt_jit_table *table = &object->jit.table;
	size_t written = table->functions.count;

	if (!kt_jit_read(&object->jit, &object->hit.opened.jit))
		return false;
	for (; written < table->functions.count; written++) {
		const struct kt_jit_function *function = &table->functions.at[written];

		kt_item_write(items, &(struct kt_item){
					     KT_ITEM_JIT_FUNCTION, table->names.at + function->name,
					     .jit = { number, function->start, function->size,
						      function->time } });
	}
	return true;
}

static bool write_symbol(struct kt_namer *namer, struct kt_buffer *items, uint64_t object,
			 const struct kt_symtab *table, uint64_t offset)
{
	struct kt_range range;
	const char *name = kt_symtab_find(table, offset, &range);
	size_t known = namer->written.strings.count;
	uint32_t number;

	if (!name)
		return true;
	number = kt_intern(&namer->written, (uint64_t[]){ object, range.start },
			   2 * sizeof(uint64_t));
	if (number == known)
		kt_item_write(items,
			      &(struct kt_item){ KT_ITEM_SYMBOL, name,
						 .symbol = { object, range.start, range.size } });
	return number != KT_NONE;
}

static bool name_in_file(struct kt_namer *namer, struct kt_buffer *items,
			 const struct kt_place *place)
{
	uint32_t number =
		(size_t)place->space < namer->numbers.count ? namer->numbers.at[place->space] : 0;
	struct kt_named_object *object = &namer->objects.at[number];

	if (!number)
		return true;
	if (!object->loaded) {
		if (namer->table_bytes > TABLE_BYTES_MAX)
			drop_tables(namer);
		if (!kt_elf_read(&object->table, &object->hit.opened.binary))
			return false;
		object->loaded = true;
		namer->table_bytes += object->table.names.count +
				      object->table.symbols.count * sizeof(struct kt_symbol);
	}
	return write_symbol(namer, items, number, &object->table, place->offset);
}

/* Modules and BPF programs come and go; the kernel's own code stays. */
static bool name_in_kernel(struct kt_namer *namer, struct kt_buffer *items, uint64_t address,
			   bool *checked)
{
	struct kt_kallsyms *kallsyms = namer->kallsyms;
	struct kt_error ignored;

	if (!*checked && (address < kallsyms->text || address >= kallsyms->text_end)) {
		kt_kallsyms_load(kallsyms, &ignored);
		*checked = true;
	}
	return write_symbol(namer, items, 0, &kallsyms->table, address);
}

static int by_space(const void *a, const void *b)
{
	return KT_ORDER(((const struct kt_place *)a)->space, ((const struct kt_place *)b)->space);
}

bool kt_namer_name(struct kt_namer *namer, struct kt_chunk *chunk, struct kt_buffer *items,
		   struct kt_writer *writer)
{
	bool ok = true, checked = false;

	if (add_object(namer, items, (struct kt_hit_object){ .object.path = KT_KERNEL_OBJECT },
		       writer) == KT_NONE)
		return false;
	if (chunk->kernel_changed)
		kt_kallsyms_expire(namer->kallsyms);
	kt_vec_each(hit, &chunk->objects) {
		uint32_t *number = kt_vec_reach(&namer->numbers, hit->number);

		if (!number)
			return false;
		*number = add_object(namer, items, *hit, writer);
		if (*number == KT_NONE)
			return false;
	}
	kt_vec_each(object, &namer->objects)
		if (object->hit.object.is_jit &&
		    !write_jit_functions(items, object, object - namer->objects.at))
			return false;
	kt_vec_sort(&chunk->places, by_space);
	kt_vec_each(place, &chunk->places)
		ok = ok && (place->space == KT_SPACE_KERNEL ?
				    name_in_kernel(namer, items, place->offset, &checked) :
				    name_in_file(namer, items, place));
	return ok;
}
