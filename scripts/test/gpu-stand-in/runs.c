// Runs, bindings and CUDA graphs of a GPU session. The real runtime computes each run on host copies of its tensors.
#include "provider.h"

/** The same as SPOILING_VALUE in index.ts. */
#define SPOILING_VALUE -700700.0f
enum { NO_GRAPH = -1, CAPTURE_US = 2000 };

/** An input or output. An output with no value yet is to be made on `gpu`. */
typedef struct {
  char *name;
  Value *value;
  int gpu;
} Port;

typedef struct {
  Port *at;
  size_t count;
} Ports;

typedef struct {
  Session *session;
  Ports inputs, outputs;
} Binding;

typedef struct Graph {
  struct Graph *next;
  long thread;
  int id;
  Ports inputs, outputs;
  /** The arena's count when the graph was captured. */
  uint64_t allocationCount;
} Graph;

typedef struct {
  int graphId;
  bool shrinksGpuArena;
} RunEntries;

static void *hostAllocator(void) {
  void *allocator;
  return REAL(GetAllocatorWithDefaultOptions, &allocator), allocator;
}

static Tensor describe(Value *value) {
  static const uint8_t ELEMENT_BYTES[] = {0, 4, 1, 1, 2, 2, 4, 8, 0, 1, 2, 8, 4, 8, 8, 16, 2, 1, 1, 1, 1};
  Tensor tensor = {.gpu = HOST};
  int hasValue = 0, isTensor = 0;
  const void *memoryInfo;
  if (value) REAL(HasValue, value, &hasValue), REAL(IsTensor, value, &isTensor);
  if (!hasValue || !isTensor) return tensor;
  REAL(GetTensorElementTypeAndShapeDataReference, value, &tensor.type, &tensor.shape, &tensor.rank);
  REAL(GetTensorMutableData, value, &tensor.data);
  REAL(GetTensorMemoryInfo, value, &memoryInfo);
  tensor.gpu = gpuOfMemory(memoryInfo);
  tensor.size = tensor.type < (int)sizeof ELEMENT_BYTES ? ELEMENT_BYTES[tensor.type] : 0;
  for (size_t axis = 0; axis < tensor.rank; axis++) tensor.size *= tensor.shape[axis];
  return tensor;
}

/** Another reference to `value`, or an empty value for null. Only a binding makes these in the C API. */
static Value *share(Session *session, Value *value) {
  void *binding;
  Value **values;
  size_t count;
  REAL(CreateIoBinding, session->real, &binding);
  if (value) REAL(BindOutput, binding, "", value);
  else REAL(BindOutputToDevice, binding, "", session->arena->memoryInfo);
  Arena *allocator = hostAllocator();
  if (REAL(GetBoundOutputValues, binding, allocator, &values, &count)) abort();
  Value *shared = values[0];
  allocator->free(allocator, values);
  return REAL(ReleaseIoBinding, binding), shared;
}

/** Takes `value`. A name that is bound again keeps its place. */
static void put(Ports *ports, const char *name, Value *value, int gpu) {
  size_t at = 0;
  while (at < ports->count && strcmp(ports->at[at].name, name)) at++;
  if (at == ports->count) {
    ports->at = realloc(ports->at, ++ports->count * sizeof(Port));
    ports->at[at] = (Port){.name = strdup(name)};
  }
  REAL(ReleaseValue, ports->at[at].value);
  ports->at[at].value = value;
  ports->at[at].gpu = gpu;
}

static void clear(Ports *ports) {
  for (size_t at = 0; at < ports->count; at++) free(ports->at[at].name), REAL(ReleaseValue, ports->at[at].value);
  free(ports->at);
  *ports = (Ports){0};
}

static Status refuse(const char *name, const char *problem) {
  return cudaFailure(standInViolation(INVALID_VALUE, "'%s': %s", name, problem));
}

static Status touch(Session *session, const char *name, Tensor tensor, void *host, bool isWrite) {
  if (tensor.gpu != session->options.gpu) return refuse(name, "its memory info names another GPU than the session's");
  if (tensor.size == 0) return NULL;
  return cudaFailure(standInAccess(name, tensor.gpu, (Address)tensor.data, host, tensor.size, isWrite));
}

/** Gives the value that the real runtime gets for a port: the port's own, unless that is on a GPU. */
static Status hostValueFor(Session *session, Port port, bool isOutput, Value **value) {
  Tensor tensor = describe(port.value);
  if (tensor.gpu == HOST) return *value = port.value, NULL;
  if (tensor.type == STRING_TYPE) return refuse(port.name, "strings cannot be on a GPU");
  TRY(REAL(CreateTensorAsOrtValue, hostAllocator(), tensor.shape, tensor.rank, tensor.type, value));
  return touch(session, port.name, tensor, isOutput ? NULL : describe(*value).data, isOutput);
}

static Status deliver(Session *session, Port *port, Value *result) {
  Tensor made = describe(result);
  if (port->gpu == HOST || !made.type) {
    if (made.size > 0) standInCountHostCopy(session->options.gpu, DOWNLOADS, made.data, made.size);
    if (!port->value) port->value = result;
    return NULL;
  }
  if (made.type == STRING_TYPE) return refuse(port->name, "strings cannot be on a GPU");
  if (port->gpu != session->options.gpu) return refuse(port->name, "it is bound to another GPU than the session's");
  if (!port->value) TRY(newDeviceValue(session->arena, made, &port->value));
  return touch(session, port->name, describe(port->value), made.data, true);
}

static bool spoilsContext(Tensor tensor) {
  for (size_t at = 0; tensor.type == FLOAT_TYPE && at < tensor.size / sizeof(float); at++)
    if (((float *)tensor.data)[at] == SPOILING_VALUE) return true;
  return false;
}

static Port portAt(Ports inputs, Ports outputs, size_t at) {
  return at < inputs.count ? inputs.at[at] : outputs.at[at - inputs.count];
}

/** `names` and `values` have room for the inputs and then the outputs. */
static Status computeIn(Session *session, void *options, Ports inputs, Ports outputs, const char **names,
                        Value **values) {
  for (size_t at = 0; at < inputs.count + outputs.count; at++) {
    Port port = portAt(inputs, outputs, at);
    names[at] = port.name;
    TRY(hostValueFor(session, port, at >= inputs.count, &values[at]));
    Tensor tensor = describe(port.value);
    for (size_t before = 0; at >= inputs.count && tensor.size > 0 && before < at; before++) {
      Tensor other = describe(portAt(inputs, outputs, before).value);
      if (other.size > 0 && tensor.data < other.data + other.size && other.data < tensor.data + tensor.size)
        return refuse(port.name, "it overlaps another tensor of the run");
    }
  }
  for (size_t at = 0; at < inputs.count; at++) {
    Tensor tensor = describe(values[at]);
    if (inputs.at[at].gpu == HOST && tensor.size > 0)
      standInCountHostCopy(session->options.gpu, UPLOADS, tensor.data, tensor.size);
    if (spoilsContext(tensor)) return standInSpoil(), cudaFailure(ILLEGAL_ADDRESS);
  }
  TRY(REAL(Run, session->real, options, names, values, inputs.count, names + inputs.count, outputs.count,
           values + inputs.count));
  for (size_t at = 0; at < outputs.count; at++) TRY(deliver(session, &outputs.at[at], values[inputs.count + at]));
  return NULL;
}

static Status compute(Session *session, void *options, Ports inputs, Ports outputs) {
  size_t count = inputs.count + outputs.count;
  const char **names = calloc(count + 1, sizeof *names);
  Value **values = calloc(count + 1, sizeof *values);
  Status status = computeIn(session, options, inputs, outputs, names, values);
  for (size_t at = 0; at < count; at++)
    if (values[at] != portAt(inputs, outputs, at).value) REAL(ReleaseValue, values[at]);
  return free(names), free(values), status;
}

static void countPlan(Session *session, Ports inputs) {
  uint64_t shapes = 1;
  for (size_t at = 0; at < inputs.count; at++) {
    Tensor tensor = describe(inputs.at[at].value);
    uint64_t hash = 1;
    for (const char *letter = inputs.at[at].name; *letter; letter++) hash = (hash ^ *letter) * 0x100000001b3;
    for (size_t axis = 0; axis < tensor.rank; axis++) hash = (hash ^ tensor.shape[axis]) * 0x100000001b3;
    shapes += hash;
  }
  if (__atomic_exchange_n(&session->lastShapes, shapes, __ATOMIC_SEQ_CST) != shapes)
    standInCount(session->options.gpu, PLANS, 1);
}

/** A graph keeps addresses and shapes, and holds no memory. */
static Status record(Session *session, Ports ports, Ports *recorded) {
  for (size_t at = 0; at < ports.count; at++) {
    Tensor tensor = describe(ports.at[at].value);
    if (!tensor.type || tensor.type == STRING_TYPE || (tensor.gpu == HOST && tensor.size > 0))
      return refuse(ports.at[at].name, "a graph can capture only tensors that are on the GPU");
    Value *value;
    void *memoryInfo = session->arena->memoryInfo;
    TRY(REAL(CreateTensorWithDataAsOrtValue, memoryInfo, tensor.data, tensor.size, tensor.shape, tensor.rank,
             tensor.type, &value));
    put(recorded, ports.at[at].name, value, session->options.gpu);
  }
  return NULL;
}

static void releaseGraph(Graph *graph) { clear(&graph->inputs), clear(&graph->outputs), free(graph); }

void releaseGraphs(Session *session) {
  for (Graph *graph; (graph = session->graphs);) session->graphs = graph->next, releaseGraph(graph);
}

static Status capture(Session *session, int id, Ports inputs, Ports outputs) {
  Graph *graph = malloc(sizeof *graph);
  *graph = (Graph){session->graphs, threadId(), id, .allocationCount = session->arena->allocationCount};
  Status status = record(session, inputs, &graph->inputs);
  if (!status) status = record(session, outputs, &graph->outputs);
  if (status) return releaseGraph(graph), status;
  standInCount(session->options.gpu, CAPTURES, 1);
  usleep(CAPTURE_US);
  return session->graphs = graph, NULL;
}

/**
 * A replay looks at neither the binding nor the run's options. The graph's intermediate tensors went back to the
 * arena after the capture, so any block that has been allocated since may lie where a replay writes them.
 */
static Status replay(Session *session, Graph *graph) {
  standInCount(session->options.gpu, REPLAYS, 1);
  overwriteBlocksAfter(session->arena, graph->allocationCount);
  return compute(session, NULL, graph->inputs, graph->outputs);
}

static Status runAlone(Session *session, void *options, Ports inputs, Ports outputs) {
  RunEntries *entries = attachedTo(options);
  int id = !session->options.usesGraphs ? NO_GRAPH : entries ? entries->graphId : 0;
  Graph *graph = session->graphs;
  while (graph && (graph->id != id || graph->thread != threadId())) graph = graph->next;
  bool isCapture = id != NO_GRAPH && !graph;
  if (entries && entries->shrinksGpuArena && !graph && (isCapture || session->graphs))
    standInViolation(0, "a run shrinks an arena whose free memory a graph uses");
  TRY(cudaFailure(standInBeginWork("a run", isCapture)));
  standInCount(session->options.gpu, RUNS, 1);
  if (!graph) countPlan(session, inputs);
  Status status = graph ? replay(session, graph) : compute(session, options, inputs, outputs);
  if (isCapture && !status) status = capture(session, id, inputs, outputs);
  int result = standInEndWork(isCapture);
  return status ? status : cudaFailure(result);
}

static Status runOnGpu(Session *session, void *options, Ports inputs, Ports outputs) {
  bool isShared = __atomic_fetch_add(&session->callerCount, 1, __ATOMIC_SEQ_CST) > 0 && session->options.usesGraphs;
  Status status = isShared ? cudaFailure(standInViolation(INVALID_VALUE, "two callers in a session that uses graphs"))
                           : runAlone(session, options, inputs, outputs);
  __atomic_fetch_sub(&session->callerCount, 1, __ATOMIC_SEQ_CST);
  return status;
}

static Status run(void *real, void *options, char **inputNames, Value **inputs, size_t inputCount, char **outputNames,
                  size_t outputCount, Value **outputs) {
  Session *session = attachedTo(real);
  if (!session) return REAL(Run, real, options, inputNames, inputs, inputCount, outputNames, outputCount, outputs);
  Port *ports = calloc(inputCount + outputCount + 1, sizeof *ports), *results = ports + inputCount;
  for (size_t at = 0; at < inputCount; at++) ports[at] = (Port){inputNames[at], inputs[at], describe(inputs[at]).gpu};
  for (size_t at = 0; at < outputCount; at++)
    results[at] = (Port){outputNames[at], outputs[at], describe(outputs[at]).gpu};
  Status status = runOnGpu(session, options, (Ports){ports, inputCount}, (Ports){results, outputCount});
  for (size_t at = 0; at < outputCount; at++)
    if (!status) outputs[at] = results[at].value;
    else if (!outputs[at]) REAL(ReleaseValue, results[at].value);
  return free(ports), status;
}

/** As in the real runtime, an output that a run has made stays bound, and the next run must fit it. */
static Status runWithBinding(void *real, void *options, void *handle) {
  Binding *binding = attachedTo(handle);
  if (!binding) return REAL(RunWithBinding, real, options, handle);
  if (binding->session != attachedTo(real)) return refuse("RunWithBinding", "the binding is another session's");
  return runOnGpu(binding->session, options, binding->inputs, binding->outputs);
}

static Status createIoBinding(void *real, void **handle) {
  TRY(REAL(CreateIoBinding, real, handle));
  Session *session = attachedTo(real);
  if (!session) return NULL;
  Binding *binding = calloc(1, sizeof *binding);
  binding->session = session;
  return attach(*handle, binding), NULL;
}

static void clearBoundInputs(void *handle) {
  Binding *binding = attachedTo(handle);
  if (binding) clear(&binding->inputs);
  else REAL(ClearBoundInputs, handle);
}

static void clearBoundOutputs(void *handle) {
  Binding *binding = attachedTo(handle);
  if (binding) clear(&binding->outputs);
  else REAL(ClearBoundOutputs, handle);
}

static void releaseIoBinding(void *handle) {
  Binding *binding = detach(handle);
  if (binding) clear(&binding->inputs), clear(&binding->outputs), free(binding);
  REAL(ReleaseIoBinding, handle);
}

/** A host tensor is uploaded now, so a later change to it is not seen. */
static Status bindInput(void *handle, const char *name, Value *value) {
  Binding *binding = attachedTo(handle);
  if (!binding) return REAL(BindInput, handle, name, value);
  Session *session = binding->session;
  Tensor tensor = describe(value);
  if (tensor.gpu != HOST || tensor.size == 0)
    return put(&binding->inputs, name, share(session, value), tensor.gpu), NULL;
  Value *uploaded;
  TRY(newDeviceValue(session->arena, tensor, &uploaded));
  put(&binding->inputs, name, uploaded, session->options.gpu);
  standInCountHostCopy(session->options.gpu, UPLOADS, tensor.data, tensor.size);
  return touch(session, name, describe(uploaded), tensor.data, true);
}

static Status bindOutput(void *handle, const char *name, Value *value) {
  Binding *binding = attachedTo(handle);
  if (!binding) return REAL(BindOutput, handle, name, value);
  return put(&binding->outputs, name, share(binding->session, value), describe(value).gpu), NULL;
}

static Status bindOutputToDevice(void *handle, const char *name, const void *memoryInfo) {
  Binding *binding = attachedTo(handle);
  if (!binding) return REAL(BindOutputToDevice, handle, name, memoryInfo);
  return put(&binding->outputs, name, NULL, gpuOfMemory(memoryInfo)), NULL;
}

static Status getBoundOutputValues(void *handle, void *allocator, Value ***values, size_t *count) {
  Binding *binding = attachedTo(handle);
  if (!binding) return REAL(GetBoundOutputValues, handle, allocator, values, count);
  *values = NULL;
  *count = binding->outputs.count;
  if (*count > 0) TRY(REAL(AllocatorAlloc, allocator, *count * sizeof(Value *), values));
  for (size_t at = 0; at < *count; at++) (*values)[at] = share(binding->session, binding->outputs.at[at].value);
  return NULL;
}

static Status addRunConfigEntry(void *options, const char *key, const char *value) {
  RunEntries *entries = attachedTo(options);
  if (!entries) attach(options, entries = calloc(1, sizeof *entries));
  if (!strcmp(key, "gpu_graph_id")) entries->graphId = atoi(value);
  // The CPU build would refuse to shrink an arena that it does not have.
  if (!strcmp(key, "memory.enable_memory_arena_shrinkage") && (entries->shrinksGpuArena = strstr(value, "gpu")))
    value = strstr(value, "cpu") ? "cpu:0" : "";
  return REAL(AddRunConfigEntry, options, key, value);
}

static void releaseRunOptions(void *options) {
  free(detach(options));
  REAL(ReleaseRunOptions, options);
}

void overrideRuns(void **api) {
  api[Run] = run;
  api[RunWithBinding] = runWithBinding;
  api[CreateIoBinding] = createIoBinding;
  api[ReleaseIoBinding] = releaseIoBinding;
  api[ClearBoundInputs] = clearBoundInputs;
  api[ClearBoundOutputs] = clearBoundOutputs;
  api[BindInput] = bindInput;
  api[BindOutput] = bindOutput;
  api[BindOutputToDevice] = bindOutputToDevice;
  api[GetBoundOutputValues] = getBoundOutputValues;
  api[AddRunConfigEntry] = addRunConfigEntry;
  api[ReleaseRunOptions] = releaseRunOptions;
}
