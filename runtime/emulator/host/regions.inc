// The memory that the device can reach.
//
// What `cudaMalloc` gave is closed to every access, except while a launch or a copy is using it.

// What races.inc remembers of the accesses to a region, in cells of `1 << shift` bytes.
struct History {
  enum Plane { WRITE, READ, OTHER_READ, UPDATE, OTHER_UPDATE, PLANES };
  struct Free {
    void operator()(void *block) { free(block); }
  };
  using Cells = std::unique_ptr<struct Stamp[], Free>;

  int shift = 4;
  Cells planes[PLANES];
};

struct Region {
  char *start;
  size_t size;
  enum space space;
  // Only variables have one.
  const char *name;
  bool is_closed;
  History history;

  bool holds(const void *address, size_t length) const {
    size_t offset = (uintptr_t)address - (uintptr_t)start;
    return offset <= size && length <= size - offset;
  }

  std::string title() const {
    if (name) return text("%s`%s`", space == SHARED ? "shared memory " : "", name);
    return text("%s of %zu bytes", space == SHARED ? "dynamic shared memory" : "an allocation", size);
  }
};

namespace {

EARLY std::map<const void *, Region> regions;
EARLY std::vector<Region *> opened;
// Those that have run, by their numbers. Each remembers the region that it last used.
EARLY std::vector<site *> sites{nullptr};

Region &add_region(char *start, size_t size, space space, const char *name = nullptr) {
  return regions[start] = {start, size, space, name};
}

void remove_region(Region &region) {
  for (site *site : sites)
    if (site && site->region == &region) site->region = nullptr;
  std::erase(opened, &region);
  regions.erase(regions.find(region.start));
}

// The last region that starts at or before an address.
Region *region_before(const void *address) {
  auto after = regions.upper_bound(address);
  return after == regions.begin() ? nullptr : &(--after)->second;
}

Region *region_at(const void *address) {
  Region *region = region_before(address);
  return region && region->holds(address, 1) ? region : nullptr;
}

void close_region(Region &region) { region.is_closed = !mprotect(region.start, region.size, PROT_NONE); }

void open_region(Region &region) {
  if (!region.is_closed) return;
  if (mprotect(region.start, region.size, PROT_READ | PROT_WRITE)) fail("the emulator has too many allocations");
  region.is_closed = false;
  opened.push_back(&region);
}

void close_opened() {
  for (Region *region : opened) close_region(*region);
  opened.clear();
}

// Lies unused after each allocation, so that an access beyond it meets no other.
constexpr size_t GAP = 64 << 10;

Region *allocate(size_t size, space space) {
  size_t device_bytes = space == PINNED ? 0 : size;
  char *start = size <= limit::MEMORY - counts.bytes ? map_pages(size + GAP) : nullptr;
  if (!start) return nullptr;
  madvise(start, size + GAP, MADV_HUGEPAGE);
  memset(start, POISON, size);
  counts.peak_bytes = std::max(counts.peak_bytes, counts.bytes += device_bytes);
  Region &region = add_region(start, size, space);
  if (checking && space == ALLOCATED) opened.push_back(&region);
  return &region;
}

// Says whether an allocation in one of these spaces starts at the address. A null one needs no release.
bool release(void *start, std::initializer_list<space> spaces) {
  Region *region = region_at(start);
  if (!region || region->start != start || !std::ranges::count(spaces, region->space)) return !start;
  if (region->space == ALLOCATED || region->space == MANAGED) counts.bytes -= region->size;
  if (region->space != REGISTERED) munmap(start, region->size + GAP);
  remove_region(*region);
  return true;
}

}

space llgrad_space(const void *address) {
  Region *region = region_at(address);
  return region ? region->space : GENERIC;
}

void *llgrad_device_malloc(size_t size) {
  Region *region = allocate(std::max<size_t>(size, 1), ALLOCATED);
  return region ? region->start : nullptr;
}

void llgrad_device_free(void *block) {
  if (!release(block, {ALLOCATED})) fail("a kernel frees memory that was not allocated");
}
