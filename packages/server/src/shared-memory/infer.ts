// A request whose tensors may be in its client's regions.
import type { InferRequest, RegionPlace, RequestedOutput, RequestInput, ResponseOutput } from '@consort/protocol'
import { ResponseTransform } from '@consort/runtime'
import type { Cancellable, InferListener, RequestHeaders, ServedModel } from '@consort/runtime'
import { invalidArgument } from '@consort/tensor'
import type { FrontContext } from '../front.ts'
import { allowedMemory } from './calls.ts'
import type { ClientRegion } from './region.ts'

interface Destination {
  readonly region: ClientRegion
  readonly place: RegionPlace
}

const NO_BYTES = new Uint8Array(0)
const isPlaced = ({ place }: { readonly place?: RegionPlace }): boolean => place !== undefined

/** As `model.infer`, but it throws for a place that is not in a region. */
export function inferWithRegions(
  context: FrontContext,
  model: ServedModel,
  request: InferRequest,
  listener: InferListener,
  headers: RequestHeaders | undefined,
): Cancellable {
  if (!request.inputs.some(isPlaced) && !request.outputs.some(isPlaced)) return model.infer(request, listener, headers)
  const memory = allowedMemory(context)
  const used = new Set<ClientRegion>()
  const regionOf = (subject: string, place: RegionPlace): ClientRegion => {
    const region = memory.get(place.region)
    region.check(subject, place)
    used.add(region)
    return region
  }
  const inputs = request.inputs.map((input): RequestInput => {
    const { name, place } = input
    if (!place) return input
    const subject = `input '${name}'`
    return { ...input, ...regionOf(subject, place).sourceAt(subject, place) }
  })
  const destinations = new Map<string, Destination>()
  const outputs = request.outputs.map((output): RequestedOutput => {
    const { name, place } = output
    if (!place) return output
    const region = regionOf(`output '${name}'`, place)
    destinations.set(name, { region, place })
    return { ...output, isForGpu: region.kind === 'cuda' }
  })
  const writer = outputWriter(used, destinations, listener)
  return (writer.running = model.infer({ ...request, inputs, outputs }, writer, headers))
}

/** Moves each response's outputs to their places before `listener` hears of it, and holds `regions` until the last. */
function outputWriter(
  regions: ReadonlySet<ClientRegion>,
  destinations: ReadonlyMap<string, Destination>,
  listener: InferListener,
): ResponseTransform<unknown> {
  const held = [...regions]
  for (const region of held) region.hold()
  const end = (): void => {
    for (const region of held.splice(0)) void region.release()
  }
  const withoutData = (output: ResponseOutput): ResponseOutput => {
    const { name, datatype, shape } = output
    return destinations.has(name) ? { name, datatype, shape, bytes: NO_BYTES, isInRegion: true } : output
  }
  return new ResponseTransform(
    {
      timesItsReader: listener.timesItsReader,
      pacesItsClient: listener.pacesItsClient,
      onResponse(response, final) {
        response.releaseBlocks?.()
        if (final) end()
        listener.onResponse({ ...response, outputs: response.outputs.map(withoutData) }, final)
      },
      onFailure(failure, wasTurnedAway) {
        end()
        listener.onFailure(failure, wasTurnedAway)
      },
    },
    ({ outputs }) => write(outputs, destinations),
  )
}

/** One output that does not fit leaves all the places as they were. A promise settles only when no copy is under way. */
function write(
  outputs: readonly ResponseOutput[],
  destinations: ReadonlyMap<string, Destination>,
): Promise<unknown> | undefined {
  const placed = outputs.flatMap((output) => {
    const destination = destinations.get(output.name)
    return destination ? { ...destination, output, subject: `output '${output.name}'` } : []
  })
  for (const { place, output, subject } of placed) {
    const { byteLength } = output.block ?? output.bytes
    if (byteLength <= place.byteSize) continue
    throw invalidArgument(
      `shared memory size specified with the request for ${subject} (${place.byteSize} bytes) ` +
        `should be at least ${byteLength} bytes to hold the results`,
    )
  }
  // A write to a system region may throw, so those come before any copy starts.
  placed.sort((a, b) => Number(a.region.kind === 'cuda') - Number(b.region.kind === 'cuda'))
  const copies = placed.flatMap(({ region, place, output, subject }) => region.write(subject, place, output) ?? [])
  return copies.length === 0 ? undefined : Promise.allSettled(copies).then(() => Promise.all(copies))
}
