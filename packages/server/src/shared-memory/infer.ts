// A request whose tensors may be in its client's regions.
import type { InferRequest, RegionPlace, RequestInput, ResponseOutput } from '@consort/protocol'
import type { Cancellable, HeldResponse, InferListener, RequestHeaders, ServedModel } from '@consort/runtime'
import { invalidArgument, toFailure, type Failure } from '@consort/tensor'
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
  const regionOf = (subject: string, place: RegionPlace): ClientRegion => {
    const region = memory.get(place.region)
    region.check(subject, place)
    return region
  }
  const inputs = request.inputs.map((input): RequestInput => {
    const { name, place } = input
    if (!place) return input
    const subject = `input '${name}'`
    const region = regionOf(subject, place)
    const fill = (target: Uint8Array): void => region.read(subject, place.offset, target)
    return { ...input, source: { byteLength: place.byteSize, fill } }
  })
  const destinations = new Map<string, Destination>()
  for (const { name, place } of request.outputs) {
    if (place) destinations.set(name, { region: regionOf(`output '${name}'`, place), place })
  }
  const writer = new OutputWriter(destinations, listener)
  return (writer.running = model.infer({ ...request, inputs }, writer, headers))
}

/** Moves each response's outputs to their places before the front hears of it. */
class OutputWriter implements InferListener {
  readonly timesItsReader: boolean
  readonly pacesItsClient: boolean
  running: Cancellable | undefined
  readonly #destinations: ReadonlyMap<string, Destination>
  readonly #listener: InferListener
  #isOver = false

  constructor(destinations: ReadonlyMap<string, Destination>, listener: InferListener) {
    this.timesItsReader = listener.timesItsReader ?? false
    this.pacesItsClient = listener.pacesItsClient ?? false
    this.#destinations = destinations
    this.#listener = listener
    for (const { region } of destinations.values()) region.hold()
  }

  onResponse(response: HeldResponse, final: boolean): void {
    let outputs: ResponseOutput[]
    try {
      outputs = this.#write(response.outputs)
    } catch (error) {
      this.onFailure(toFailure(error))
      this.running?.cancel()
      return response.release()
    }
    if (final) this.#end()
    this.#listener.onResponse({ ...response, outputs }, final)
  }

  onFailure(failure: Failure, wasTurnedAway?: boolean): void {
    if (this.#isOver) return
    this.#end()
    this.#listener.onFailure(failure, wasTurnedAway)
  }

  /** One output that does not fit leaves all the places as they were. */
  #write(outputs: readonly ResponseOutput[]): ResponseOutput[] {
    for (const { name, bytes } of outputs) {
      const place = this.#destinations.get(name)?.place
      if (!place || bytes.length <= place.byteSize) continue
      throw invalidArgument(
        `shared memory size specified with the request for output '${name}' (${place.byteSize} bytes) ` +
          `should be at least ${bytes.length} bytes to hold the results`,
      )
    }
    return outputs.map((output) => {
      const destination = this.#destinations.get(output.name)
      if (!destination) return output
      const { region, place } = destination
      const subject = `output '${output.name}'`
      region.check(subject, place)
      region.write(subject, place.offset, output.bytes)
      return { ...output, bytes: NO_BYTES, isInRegion: true }
    })
  }

  #end(): void {
    this.#isOver = true
    for (const { region } of this.#destinations.values()) region.release()
  }
}
