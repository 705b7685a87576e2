// The stand-in driver's streams, events and copies. Queued work is done as late as CUDA allows: only when a call must
// wait for it.
#include "driver.h"

enum { LEGACY_HANDLE = 1, PER_THREAD_HANDLE = 2, NON_BLOCKING = 1 };

/** The moment at which a stream has done `count` operations. */
typedef struct {
  Stream *stream;
  uint64_t count;
} Point;

/** A wait for `awaited`, or a copy. */
typedef struct Operation {
  struct Operation *next;
  Point awaited;
  Address to, from;
  size_t size;
  /** The driver's own copy of a pageable source. */
  void *staged;
} Operation;

/** A destroyed stream is kept, since its work goes on and events refer to it. */
struct Stream {
  Stream *next;
  Context *context;
  bool isBlocking, isDestroyed, wasQueried;
  Operation *first, *last;
  uint64_t queuedCount, doneCount;
};

typedef struct Event {
  struct Event *next;
  Context *context;
  Point recorded;
} Event;

static Stream *streams;
static Event *events;
static __thread Stream *perThreadStreams[MAX_GPUS];

static Stream *newStream(bool isBlocking) {
  Stream *stream = malloc(sizeof *stream);
  *stream = (Stream){.next = streams, .context = current, .isBlocking = isBlocking};
  return streams = stream;
}

static int findStream(const char *call, Stream **stream) {
  if ((uintptr_t)*stream <= PER_THREAD_HANDLE) {
    Stream **implicit = (uintptr_t)*stream == PER_THREAD_HANDLE ? &perThreadStreams[current->gpu] : &current->legacy;
    return *stream = *implicit = *implicit ? *implicit : newStream(true), SUCCESS;
  }
  Stream *each = streams;
  while (each && each != *stream) each = each->next;
  if (!each || each->isDestroyed) return standInViolation(INVALID_HANDLE, "%s on a destroyed or unknown stream", call);
  if (each->context != current) return standInViolation(INVALID_HANDLE, "%s on a stream of another context", call);
  return SUCCESS;
}

static int findEvent(const char *call, Event *event, Event ***link) {
  for (*link = &events; **link; *link = &(**link)->next)
    if (**link == event) return SUCCESS;
  return standInViolation(INVALID_HANDLE, "%s with a destroyed or unknown event", call);
}

static Point endOf(Stream *stream) { return (Point){stream, stream->queuedCount}; }

static void append(Stream *stream, Operation operation) {
  Operation *added = malloc(sizeof *added);
  *added = operation;
  *(stream->first ? &stream->last->next : &stream->first) = added;
  stream->last = added;
  stream->queuedCount++;
}

/** The legacy stream waits for the blocking streams of its context, and they wait for it. */
static void orderWithLegacy(Stream *stream) {
  Stream *legacy = stream->context->legacy;
  for (Stream *other = streams; other && stream->isBlocking; other = other->next)
    if (other != stream && other->first && other->isBlocking && other->context == stream->context)
      if (stream == legacy || other == legacy) append(stream, (Operation){.awaited = endOf(other)});
}

static int runUntil(Point point) {
  for (Stream *stream = point.stream; stream && stream->doneCount < point.count; stream->doneCount++) {
    Operation *operation = stream->first;
    runUntil(operation->awaited);
    if (operation->size > 0) transfer(operation->to, operation->from, operation->size);
    stream->first = operation->next;
    free(operation->staged);
    free(operation);
  }
  return self->isSpoiled ? ILLEGAL_ADDRESS : SUCCESS;
}

static int synchronize(Stream *stream) {
  if (stream == current->legacy) orderWithLegacy(stream);
  return runUntil(endOf(stream));
}

static bool overlaps(Address a, size_t aSize, Address b, size_t bSize) {
  return aSize > 0 && bSize > 0 && a < b + bSize && b < a + aSize;
}

static Operation *findCopy(Address address, size_t size, bool countsReads) {
  for (Stream *stream = streams; stream; stream = stream->next)
    for (Operation *each = stream->first; each; each = each->next)
      if (overlaps(each->to, each->size, address, size) ||
          (countsReads && overlaps(each->from, each->size, address, size)))
        return each;
  return NULL;
}

bool hasPendingCopy(Address address, size_t size, bool countsReads) { return findCopy(address, size, countsReads); }

void dropPendingCopies(Address address, size_t size) {
  for (Operation *copy; (copy = findCopy(address, size, true));) copy->size = 0;
}

static int checkHostRange(const char *call, Address host, size_t size) {
  if (!host || isDeviceAddress(host))
    return standInViolation(INVALID_VALUE, "%s: null or a device address as a host pointer", call);
  Allocation *pinned = allocationAt(host);
  if (!pinned || size <= pinned->base + pinned->size - host) return SUCCESS;
  return standInViolation(INVALID_VALUE, "%s: out of bounds of its pinned memory", call);
}

static int queueCopy(const char *call, Counter direction, Address to, Address from, size_t size, Stream *stream) {
  TRY(findStream(call, &stream));
  if (size == 0) return SUCCESS;
  Allocation *source = NULL, *target = NULL;
  TRY(direction == UPLOADS ? checkHostRange(call, from, size) : findRange(call, from, size, &source));
  TRY(direction == DOWNLOADS ? checkHostRange(call, to, size) : findRange(call, to, size, &target));
  if (overlaps(to, size, from, size)) return standInViolation(INVALID_VALUE, "%s: the ranges overlap", call);
  Operation copy = {.to = to, .from = from, .size = size};
  if (direction == UPLOADS && !allocationAt(from))
    copy.from = (Address)(copy.staged = memcpy(malloc(size), (void *)from, size));
  if (direction == UPLOADS) countHostCopy(target->gpu, direction, from, size);
  else if (direction == DOWNLOADS) countHostCopy(source->gpu, direction, to, size);
  else standInCount(target->gpu, DEVICE_COPIES, 1), standInCount(target->gpu, DEVICE_COPIED_BYTES, size);
  orderWithLegacy(stream);
  return append(stream, copy), SUCCESS;
}

EXPORT int cuMemcpyHtoDAsync_v2(Address to, const void *from, size_t size, Stream *stream) {
  ENTER(NEEDS_CONTEXT);
  return queueCopy(__func__, UPLOADS, to, (Address)from, size, stream);
}

EXPORT int cuMemcpyDtoHAsync_v2(void *to, Address from, size_t size, Stream *stream) {
  ENTER(NEEDS_CONTEXT);
  return queueCopy(__func__, DOWNLOADS, (Address)to, from, size, stream);
}

EXPORT int cuMemcpyDtoDAsync_v2(Address to, Address from, size_t size, Stream *stream) {
  ENTER(NEEDS_CONTEXT);
  return queueCopy(__func__, DEVICE_COPIES, to, from, size, stream);
}

/** From pageable memory, the real call returns once the bytes are staged, which may be before they are on the GPU. */
EXPORT int cuMemcpyHtoD_v2(Address to, const void *from, size_t size) {
  ENTER(NEEDS_CONTEXT);
  TRY(queueCopy(__func__, UPLOADS, to, (Address)from, size, NULL));
  Stream *legacy = current->legacy;
  return runUntil((Point){legacy, legacy->queuedCount - (size > 0 && !allocationAt((Address)from))});
}

EXPORT int cuMemcpyDtoH_v2(void *to, Address from, size_t size) {
  ENTER(NEEDS_CONTEXT);
  TRY(queueCopy(__func__, DOWNLOADS, (Address)to, from, size, NULL));
  return runUntil(endOf(current->legacy));
}

EXPORT int cuStreamCreate(Stream **stream, unsigned flags) {
  ENTER(NEEDS_CONTEXT);
  if (flags > NON_BLOCKING) return standInViolation(INVALID_VALUE, "%s with unknown flags", __func__);
  return *stream = newStream(flags != NON_BLOCKING), SUCCESS;
}

EXPORT int cuStreamDestroy_v2(Stream *stream) {
  ENTER(NEEDS_CONTEXT);
  if ((uintptr_t)stream <= PER_THREAD_HANDLE)
    return standInViolation(INVALID_HANDLE, "%s of a default stream", __func__);
  TRY(findStream(__func__, &stream));
  return stream->isDestroyed = true, SUCCESS;
}

EXPORT int cuStreamSynchronize(Stream *stream) {
  ENTER(NEEDS_CONTEXT);
  TRY(findStream(__func__, &stream));
  return synchronize(stream);
}

/** A busy stream is not ready when first asked, and done when asked again, so that polling ends. */
EXPORT int cuStreamQuery(Stream *stream) {
  ENTER(NEEDS_CONTEXT);
  TRY(findStream(__func__, &stream));
  stream->wasQueried = stream->first && !stream->wasQueried;
  return stream->wasQueried ? NOT_READY : runUntil(endOf(stream));
}

EXPORT int cuCtxSynchronize(void) {
  ENTER(NEEDS_CONTEXT);
  for (Stream *each = streams; each; each = each->next)
    if (each->context == current) TRY(runUntil(endOf(each)));
  return SUCCESS;
}

EXPORT int cuEventCreate(Event **event, unsigned flags) {
  ENTER(NEEDS_CONTEXT);
  if (flags > 7) return standInViolation(INVALID_VALUE, "%s with unknown flags", __func__);
  *(*event = malloc(sizeof **event)) = (Event){.next = events, .context = current};
  return events = *event, SUCCESS;
}

EXPORT int cuEventRecord(Event *event, Stream *stream) {
  ENTER(NEEDS_CONTEXT);
  Event **link;
  TRY(findEvent(__func__, event, &link));
  TRY(findStream(__func__, &stream));
  if (event->context != current)
    return standInViolation(INVALID_HANDLE, "%s with an event of another context", __func__);
  orderWithLegacy(stream);
  return event->recorded = endOf(stream), SUCCESS;
}

EXPORT int cuEventSynchronize(Event *event) {
  ENTER(NEEDS_CONTEXT);
  Event **link;
  TRY(findEvent(__func__, event, &link));
  return runUntil(event->recorded);
}

EXPORT int cuEventDestroy_v2(Event *event) {
  ENTER(NEEDS_CONTEXT);
  Event **link;
  TRY(findEvent(__func__, event, &link));
  *link = event->next;
  return free(event), SUCCESS;
}

EXPORT int cuStreamWaitEvent(Stream *stream, Event *event, unsigned flags) {
  ENTER(NEEDS_CONTEXT);
  Event **link;
  TRY(findEvent(__func__, event, &link));
  TRY(findStream(__func__, &stream));
  if (flags) return standInViolation(INVALID_VALUE, "%s with flags", __func__);
  return append(stream, (Operation){.awaited = event->recorded}), SUCCESS;
}
