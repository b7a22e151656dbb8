#include "capture/irqs.h"

#include <glob.h>
#include <limits.h>

#include "base/file.h"

#define AUTO_GLOB KT_CLEANUP(globfree) glob_t

/* Devices may share a line. */
static bool list_fact(struct kt_catalog *catalog, enum kt_fact_kind kind, uint32_t irq,
		      const char *text)
{
	const char *known = kt_catalog_fact(catalog, kind, irq);
	char list[1024];

	snprintf(list, sizeof(list), "%s%s%s", known ?: "", known ? " " : "", text);
	return kt_catalog_add_fact(catalog, kind, irq, list);
}

static bool find_in(const char *folder, const char *pattern, glob_t *found)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", folder, pattern);
	return !glob(path, 0, NULL, found);
}

struct device {
	const char *name;
	char driver[NAME_MAX + 1];
	char interface[NAME_MAX + 1];
};

/* Under a virtio transport lies the device that does the work. */
static void describe_device(struct device *device, const char *folder)
{
	AUTO_GLOB inner = { 0 }, interfaces = { 0 };
	char link[PATH_MAX], target[PATH_MAX] = "";

	*device = (struct device){ basename(folder), "none" };
	if (find_in(folder, "virtio[0-9]*", &inner))
		folder = inner.gl_pathv[0];
	snprintf(link, sizeof(link), "%s/driver", folder);
	if (readlink(link, target, sizeof(target) - 1) > 0)
		snprintf(device->driver, sizeof(device->driver), "%s", basename(target));
	if (find_in(folder, "net/*", &interfaces))
		snprintf(device->interface, sizeof(device->interface), "%s",
			 basename(interfaces.gl_pathv[0]));
}

static bool add_device(struct kt_catalog *catalog, uint32_t irq, const struct device *device)
{
	return list_fact(catalog, KT_FACT_DEVICE, irq, device->name) &&
	       list_fact(catalog, KT_FACT_DRIVER, irq, device->driver) &&
	       (!*device->interface ||
		kt_catalog_add_fact(catalog, KT_FACT_INTERFACE, irq, device->interface));
}

/* One with no driver is listed too, since it may be what raises a line that nobody handles. */
static bool add_pci_device(struct kt_catalog *catalog, const char *folder)
{
	KT_AUTO_FREE char *pin = kt_read_text("%s/irq", folder);
	uint32_t irq = pin ? strtoul(pin, NULL, 10) : 0;
	AUTO_GLOB messages = { 0 };
	struct device device;

	if (!find_in(folder, "msi_irqs/*", &messages) && !irq)
		return true;
	describe_device(&device, folder);
	for (size_t i = 0; i < messages.gl_pathc; i++)
		if (!add_device(catalog, strtoul(basename(messages.gl_pathv[i]), NULL, 10),
				&device))
			return false;
	return messages.gl_pathc || add_device(catalog, irq, &device);
}

bool kt_irqs_find_devices(struct kt_catalog *catalog)
{
	AUTO_GLOB devices = { 0 };

	find_in("/sys/bus/pci/devices", "*", &devices);
	for (size_t i = 0; i < devices.gl_pathc; i++)
		if (!add_pci_device(catalog, devices.gl_pathv[i]))
			return false;
	return true;
}

/* Off the PCI bus, sysfs does not list lines; but drivers name a handler after their device. */
static bool add_namesake(struct kt_catalog *catalog, const struct kt_work *handler)
{
	static const char *const buses[] = { "virtio", "platform" };
	char folder[PATH_MAX];
	struct device device;

	for (size_t i = 0; i < KT_COUNT(buses) && *handler->name; i++) {
		snprintf(folder, sizeof(folder), "/sys/bus/%s/devices/%.*s", buses[i],
			 (int)strcspn(handler->name, i ? "/" : "/-"), handler->name);
		if (access(folder, F_OK))
			continue;
		describe_device(&device, folder);
		return add_device(catalog, handler->irq, &device);
	}
	return true;
}

bool kt_irqs_describe(struct kt_catalog *catalog, const struct kt_work *handler)
{
	uint32_t irq = handler->irq;
	KT_AUTO_FREE char *wanted = kt_read_text("/proc/irq/%u/smp_affinity_list", irq);
	KT_AUTO_FREE char *given = kt_read_text("/proc/irq/%u/effective_affinity_list", irq);

	return (!wanted || kt_catalog_add_fact(catalog, KT_FACT_AFFINITY, irq, wanted)) &&
	       (!given || !*given ||
		kt_catalog_add_fact(catalog, KT_FACT_EFFECTIVE_AFFINITY, irq, given)) &&
	       (kt_catalog_fact(catalog, KT_FACT_DEVICE, irq) || add_namesake(catalog, handler));
}
