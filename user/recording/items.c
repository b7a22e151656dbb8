#include "recording/items.h"

#define TEXT_MAX 8191

#define NUMBERS(member) (sizeof(((struct kt_item *)0)->member) / 8)

static const uint8_t counts[KT_ITEM_KINDS] = {
	[KT_ITEM_START] = 1,
	[KT_ITEM_END] = 1,
	[KT_ITEM_WORK] = NUMBERS(work),
	[KT_ITEM_QUEUE] = NUMBERS(queue),
	[KT_ITEM_THREAD] = NUMBERS(thread),
	[KT_ITEM_SEAT] = NUMBERS(seat),
	[KT_ITEM_LOSS] = NUMBERS(loss),
	[KT_ITEM_STEAL] = NUMBERS(steal),
	[KT_ITEM_OBJECT] = NUMBERS(object),
	[KT_ITEM_SYMBOL] = NUMBERS(symbol),
	[KT_ITEM_UNFINISHED] = NUMBERS(unfinished),
	[KT_ITEM_JIT_FUNCTION] = NUMBERS(jit),
	[KT_ITEM_EVENT] = 1,
	[KT_ITEM_FACT] = NUMBERS(fact),
};

void kt_item_write(struct kt_buffer *items, const struct kt_item *item)
{
	size_t count = counts[item->kind];

	kt_buffer_number(items, item->kind, 1);
	kt_buffer_number(items, count, 1);
	kt_buffer_add(items, item->numbers, count * sizeof(uint64_t));
	kt_buffer_add(items, item->text, item->text ? strnlen(item->text, TEXT_MAX) : 0);
	kt_buffer_text(items, "");
}

void kt_item_read(struct kt_cursor *items, struct kt_item *item)
{
	size_t count;

	*item = (struct kt_item){ .kind = kt_cursor_number(items, 1) };
	count = kt_cursor_number(items, 1);
	items->bad |= !item->kind || item->kind >= KT_ITEM_KINDS || count > KT_ITEM_NUMBERS;
	for (size_t i = 0; i < count && !items->bad; i++)
		item->numbers[i] = kt_cursor_u64(items);
	item->text = kt_cursor_text(items);
}
