// The stand-in driver's memory. A device address lies in a reservation that the host cannot touch, and is never used
// twice. Its bytes are elsewhere, XORed with GARBAGE, so that a new, sparse file reads as garbage at no cost.
#include "driver.h"
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { GARBAGE = 0xcd, HEADER_BYTES = 4096, LAZY_ENABLE_PEER_ACCESS = 1 };
#define RESERVED_BYTES (1ull << 42)
#define HANDLE_MARK 0x6e692d646e617473

/** CUipcMemHandle. Each allocation's header holds its own, which is wiped when the allocation is freed. */
typedef struct {
  int64_t mark, pid, serial, gpu, size, unused[3];
} Handle;

static Allocation *allocations;
static Address reservation, nextAddress;
static int64_t lastSerial;

bool isDeviceAddress(Address address) { return reservation && address - reservation < RESERVED_BYTES; }

Allocation *allocationAt(Address address) {
  Allocation *each = allocations;
  while (each && address - each->base >= each->size) each = each->next;
  return each;
}

int findRange(const char *what, Address address, size_t size, Allocation **found) {
  if (!isDeviceAddress(address)) return standInViolation(INVALID_VALUE, "%s: a host pointer as a device address", what);
  Allocation *allocation = *found = allocationAt(address);
  if (!allocation) return standInViolation(INVALID_VALUE, "%s: memory that is freed, closed or not allocated", what);
  size_t offset = address - allocation->base;
  if (size <= allocation->size - offset) return SUCCESS;
  return standInViolation(INVALID_VALUE, "%s: out of bounds, %zu bytes at %zu of %zu", what, size, offset,
                          allocation->size);
}

static const char *pathOf(int64_t pid, int64_t serial) {
  static char path[4096];
  snprintf(path, sizeof path, "%s/memory-%ld-%ld", getenv(FOLDER_VARIABLE), (long)pid, (long)serial);
  return path;
}

/** Closes `file`, which is -1 for memory that no other process will see. */
static Address add(Allocation allocation, int file) {
  if (!reservation) {
    void *start = mmap(NULL, RESERVED_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) abort();
    reservation = (Address)start;
    nextAddress = reservation + (Address)(self - state->processes) * 65536 + ALIGNMENT;
  }
  int flags = file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
  allocation.mapping = mmap(NULL, HEADER_BYTES + allocation.size, PROT_READ | PROT_WRITE, flags, file, 0);
  if (allocation.mapping == MAP_FAILED) abort();
  if (file >= 0) close(file);
  allocation.base = allocation.kind == PINNED ? (Address)allocation.mapping + HEADER_BYTES : nextAddress;
  if (allocation.kind != PINNED) nextAddress += (allocation.size / ALIGNMENT + 2) * ALIGNMENT;
  allocation.next = allocations;
  *(allocations = malloc(sizeof allocation)) = allocation;
  return allocation.base;
}

static void discard(const char *call, Allocation *allocation) {
  if (!self->isSpoiled && hasPendingCopy(allocation->base, allocation->size, true))
    standInViolation(0, "%s of memory that a pending copy uses", call);
  dropPendingCopies(allocation->base, allocation->size);
  if (allocation->kind == OWN || allocation->kind == ARENA) self->allocatedBytes[allocation->gpu] -= allocation->size;
  if (allocation->kind == OWN) {
    memset(allocation->mapping, 0, sizeof(Handle));
    unlink(pathOf(allocation->pid, allocation->serial));
  }
  munmap(allocation->mapping, HEADER_BYTES + allocation->size);
  Allocation **link = &allocations;
  while (*link != allocation) link = &(*link)->next;
  *link = allocation->next;
  free(allocation);
}

static int findBase(const char *call, Address address, Kind kind, Allocation **found) {
  *found = allocationAt(address);
  if (*found && (*found)->base == address && (*found)->kind == kind) return SUCCESS;
  return standInViolation(INVALID_VALUE, "%s of an address that is not the base of a live allocation of that kind",
                          call);
}

static int64_t freeBytes(int gpu) {
  int64_t left = state->memoryBytes;
  for (Process *each = state->processes; each < state->processes + state->processCount; each++)
    if (each->allocatedBytes[gpu] && (each == self || isAlive(each->pid))) left -= each->allocatedBytes[gpu];
  return left;
}

/** Charges first and looks afterwards, so that two processes cannot both take the last bytes. */
static int charge(int gpu, size_t size) {
  if (state->failsAllocations || size > (size_t)state->memoryBytes) return OUT_OF_MEMORY;
  __atomic_fetch_add(&self->allocatedBytes[gpu], size, __ATOMIC_SEQ_CST);
  if (freeBytes(gpu) >= 0) return SUCCESS;
  return self->allocatedBytes[gpu] -= size, OUT_OF_MEMORY;
}

static uint8_t *bytesAt(Address address) {
  if (!isDeviceAddress(address)) return (uint8_t *)address;
  Allocation *allocation = allocationAt(address);
  if (allocation->kind == IMPORTED && (!((Handle *)allocation->mapping)->mark || !isAlive(allocation->pid)))
    standInSpoil();
  return allocation->mapping + HEADER_BYTES + (address - allocation->base);
}

void transfer(Address to, Address from, size_t size) {
  uint8_t *restrict target = bytesAt(to), *restrict source = bytesAt(from);
  uint8_t mask = isDeviceAddress(to) == isDeviceAddress(from) ? 0 : GARBAGE;
  if (self->isSpoiled) return;
  for (size_t at = 0; at < size; at++) target[at] = source[at] ^ mask;
}

void countHostCopy(int gpu, Counter direction, Address host, size_t size) {
  standInCount(gpu, direction, 1);
  standInCount(gpu, direction + 1, size);
  if (!allocationAt(host)) standInCount(gpu, PAGEABLE_BYTES, size);
}

EXPORT int cuMemGetInfo_v2(size_t *available, size_t *total) {
  ENTER(NEEDS_CONTEXT);
  int64_t left = freeBytes(current->gpu);
  return *available = left < 0 ? 0 : left, *total = state->memoryBytes, SUCCESS;
}

EXPORT int cuMemAlloc_v2(Address *address, size_t size) {
  ENTER(NEEDS_CONTEXT);
  if (size == 0) return standInViolation(INVALID_VALUE, "%s of no bytes", __func__);
  TRY(charge(current->gpu, size));
  Handle handle = {HANDLE_MARK, self->pid, ++lastSerial, current->gpu, size, {0}};
  int file = open(pathOf(handle.pid, handle.serial), O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  if (file < 0 || write(file, &handle, sizeof handle) < 0 || ftruncate(file, HEADER_BYTES + size)) abort();
  *address =
      add((Allocation){.kind = OWN, .gpu = handle.gpu, .size = size, .pid = handle.pid, .serial = handle.serial}, file);
  return SUCCESS;
}

/** The real call only "may" synchronise, so this one does not. */
EXPORT int cuMemFree_v2(Address address) {
  ENTER(NEEDS_CONTEXT);
  if (!address) return SUCCESS;
  Allocation *allocation;
  TRY(findBase(__func__, address, OWN, &allocation));
  return discard(__func__, allocation), SUCCESS;
}

EXPORT int cuMemHostAlloc(void **host, size_t size, unsigned flags) {
  ENTER(NEEDS_CONTEXT);
  if (size == 0 || flags > 7) return standInViolation(INVALID_VALUE, "%s of no bytes, or with unknown flags", __func__);
  *host = (void *)add((Allocation){.kind = PINNED, .gpu = current->gpu, .size = size}, -1);
  return memset(*host, GARBAGE, size), SUCCESS;
}

EXPORT int cuMemFreeHost(void *host) {
  ENTER(NEEDS_CONTEXT);
  Allocation *allocation;
  TRY(findBase(__func__, (Address)host, PINNED, &allocation));
  return discard(__func__, allocation), SUCCESS;
}

EXPORT int cuMemGetAddressRange_v2(Address *base, size_t *size, Address address) {
  ENTER(NEEDS_CONTEXT);
  Allocation *allocation = allocationAt(address);
  if (!allocation) return NOT_FOUND;
  if (base) *base = allocation->base;
  if (size) *size = allocation->size;
  return SUCCESS;
}

EXPORT int cuPointerGetAttribute(void *value, int attribute, Address address) {
  enum {
    CONTEXT = 1,
    MEMORY_TYPE = 2,
    DEVICE_POINTER = 3,
    IS_MANAGED = 8,
    ORDINAL = 9,
    RANGE_START = 11,
    RANGE_SIZE = 12
  };
  enum { HOST_MEMORY = 1, DEVICE_MEMORY = 2 };
  ENTER(NEEDS_INIT);
  Allocation *allocation = allocationAt(address);
  if (!allocation) return INVALID_VALUE;
  switch (attribute) {
    case CONTEXT: return *(Context **)value = &contexts[allocation->gpu], SUCCESS;
    case MEMORY_TYPE: return *(int *)value = allocation->kind == PINNED ? HOST_MEMORY : DEVICE_MEMORY, SUCCESS;
    case DEVICE_POINTER: return *(Address *)value = address, SUCCESS;
    case IS_MANAGED: return *(int *)value = false, SUCCESS;
    case ORDINAL: return *(int *)value = allocation->gpu, SUCCESS;
    case RANGE_START: return *(Address *)value = allocation->base, SUCCESS;
    case RANGE_SIZE: return *(size_t *)value = allocation->size, SUCCESS;
    default: return standInViolation(INVALID_VALUE, "the stand-in lacks pointer attribute %d", attribute);
  }
}

EXPORT int cuIpcGetMemHandle(Handle *handle, Address address) {
  ENTER(NEEDS_CONTEXT);
  Allocation *allocation;
  TRY(findBase(__func__, address, OWN, &allocation));
  if (state->failsExports) return INVALID_VALUE;
  return memcpy(handle, allocation->mapping, sizeof *handle), SUCCESS;
}

/** The stand-in's GPUs are not peers, so a handle opens only on its exporter's GPU. */
EXPORT int cuIpcOpenMemHandle_v2(Address *address, Handle handle, unsigned flags) {
  ENTER(NEEDS_CONTEXT);
  if (flags != LAZY_ENABLE_PEER_ACCESS) return standInViolation(INVALID_VALUE, "%s with flags other than 1", __func__);
  if (handle.mark != HANDLE_MARK) return INVALID_VALUE;
  if (handle.pid == self->pid) return standInViolation(INVALID_CONTEXT, "%s of the process's own handle", __func__);
  Handle stored;
  int file = open(pathOf(handle.pid, handle.serial), O_RDWR | O_CLOEXEC);
  if (file < 0) return INVALID_HANDLE;
  if (read(file, &stored, sizeof stored) != sizeof stored || memcmp(&stored, &handle, sizeof handle) ||
      !isAlive(handle.pid))
    return close(file), INVALID_HANDLE;
  if (handle.gpu != current->gpu) return close(file), PEER_ACCESS_UNSUPPORTED;
  for (Allocation *each = allocations; each; each = each->next)
    if (each->pid == handle.pid && each->serial == handle.serial)
      return close(file), each->openCount++, *address = each->base, SUCCESS;
  Allocation opened = {
      .kind = IMPORTED, .gpu = handle.gpu, .size = handle.size, .pid = handle.pid, .serial = handle.serial};
  opened.openCount = 1;
  return *address = add(opened, file), SUCCESS;
}

EXPORT int cuIpcCloseMemHandle(Address address) {
  ENTER(NEEDS_CONTEXT);
  Allocation *allocation;
  TRY(findBase(__func__, address, IMPORTED, &allocation));
  if (allocation->gpu != current->gpu) return standInViolation(INVALID_CONTEXT, "%s in another context", __func__);
  if (--allocation->openCount == 0) discard(__func__, allocation);
  return SUCCESS;
}

int standInAllocate(int gpu, size_t size, Address *address) {
  HOLD(driverLock);
  TRY(charge(gpu, size));
  return *address = add((Allocation){.kind = ARENA, .gpu = gpu, .size = size}, -1), SUCCESS;
}

void standInFree(Address address) {
  HOLD(driverLock);
  discard("AllocatorFree", allocationAt(address));
}

void standInFillWithGarbage(Address address) {
  HOLD(driverLock);
  memset(bytesAt(address), 0, allocationAt(address)->size);
}

int standInAccess(const char *name, int gpu, Address address, void *host, size_t size, bool isWrite) {
  HOLD(driverLock);
  char what[128];
  snprintf(what, sizeof what, "%s '%s'", isWrite ? "output" : "input", name);
  Allocation *allocation;
  TRY(findRange(what, address, size, &allocation));
  if (allocation->gpu != gpu)
    return standInViolation(INVALID_VALUE, "%s: on GPU %d, for a session on GPU %d", what, allocation->gpu, gpu);
  if (address % ALIGNMENT) return standInViolation(INVALID_VALUE, "%s: not aligned to %d bytes", what, ALIGNMENT);
  if (!host) return SUCCESS;
  if (!self->isSpoiled && hasPendingCopy(address, size, isWrite))
    standInViolation(0, "%s: a copy is still pending", what);
  transfer(isWrite ? address : (Address)host, isWrite ? (Address)host : address, size);
  return self->isSpoiled ? ILLEGAL_ADDRESS : SUCCESS;
}

void standInCountHostCopy(int gpu, Counter direction, const void *host, size_t size) {
  HOLD(driverLock);
  countHostCopy(gpu, direction, (Address)host, size);
}
