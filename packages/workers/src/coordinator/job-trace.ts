// Where a traced job's tensors are, and what its worker has copied. Most copies follow from the places.
import { atStep, type CallContent, type Span } from '@consort/scheduler'
import type { TensorRef } from '@consort/tensor'
import type { GpuArenas } from '../gpu/arenas.ts'
import type { WireCall, WireResponse, WireTensor } from '../protocol/messages.ts'
import type { JobStep, Work } from './contracts.ts'

interface Placed extends Pick<WireTensor, 'index' | 'datatype' | 'byteLength'> {
  /** Undefined for host memory. */
  readonly gpu: number | undefined
  /** For a script's input: it is read in place. */
  readonly isLent?: boolean
  /** For a script's output in host memory: the GPU on which it was made. */
  readonly madeOn?: number | undefined
}

/** Tells spans only what a worker has answered for, so a job that is given back or dies leaves nothing in them. */
export class JobTrace {
  readonly #work: Work
  readonly #steps: readonly JobStep[]
  readonly #gpus: GpuArenas
  /** By call, until its span has been told of them. */
  readonly #inputs: (readonly Placed[] | undefined)[] = []

  constructor(work: Work, steps: readonly JobStep[], gpus: GpuArenas) {
    this.#work = work
    this.#steps = steps
    this.#gpus = gpus
  }

  sent(call: number, { inputs, lentInputs }: Pick<WireCall, 'inputs' | 'lentInputs'>): void {
    const given = this.#work.calls[call]!.inputs
    this.#inputs[call] = inputs.map((wire) => {
      const gpu = wire.memory === 0 ? undefined : given[wire.index]!.block.gpuMemory!.gpu
      return { ...wire, gpu, isLent: lentInputs.includes(wire.index) }
    })
  }

  /** The worker has sent an item or a result for this call. A batch that `wasRetried` has read its inputs twice. */
  started(call: number, wasRetried = false): void {
    const inputs = this.#inputs[call]
    this.#inputs[call] = undefined
    if (inputs) this.#noteInputs(call, 0, inputs, wasRetried ? 2 : 1)
  }

  /** Notes what passed between the steps of a chain, which has one call. */
  chained({ detail }: WireResponse): void {
    const [step] = this.#steps
    // A script runs no chain, and its process may have put anything here.
    if (step!.runsCode) return
    detail?.handovers?.forEach((handover, at) => {
      const outputs = handover.map(([index, byteLength, isOnGpu]): Placed => {
        const { datatype } = this.#steps[at]!.config.outputs[index]!
        return { index, datatype, byteLength, gpu: isOnGpu ? step!.runsOnGpu : undefined }
      })
      const inputs = this.#work.onward[at]!.sources.flatMap((source, index) =>
        outputs.filter((output) => output.index === source).map((output) => ({ ...output, index })),
      )
      this.#noteOutputs(0, at, outputs)
      this.#noteInputs(0, at + 1, inputs, 1)
    })
  }

  /** `tensors` are those of the response, once they have been adopted. */
  responded(call: number, stepIndex: number, response: WireResponse, tensors: readonly TensorRef[]): void {
    const downloads = new Map(response.detail?.downloads?.filter(([, gpu]) => this.#gpus.usages.has(gpu)))
    const outputs = response.tensors.map((wire, at) => {
      return { ...wire, gpu: tensors[at]!.block.gpuMemory?.gpu, madeOn: downloads.get(wire.index) }
    })
    this.#noteOutputs(call, stepIndex, outputs)
  }

  #noteInputs(call: number, stepIndex: number, inputs: readonly Placed[], reads: number): void {
    const { config, runsCode, runsOnGpu } = this.#steps[stepIndex]!
    this.#tell(call, stepIndex, (span) => {
      for (const input of inputs) {
        const [{ gpu, byteLength }, tensor] = [input, config.inputs[input.index]!.name]
        span.located({ role: 'input', tensor, gpu, byteLength })
        const isUploaded = gpu === undefined && runsOnGpu !== undefined && canBeOnGpu(input)
        const isDuplicated = gpu !== undefined && runsCode && !input.isLent
        if (!isUploaded && !isDuplicated) continue
        for (let read = 0; read < reads; read++) span.copied({ tensor, from: gpu, to: gpu ?? runsOnGpu, byteLength })
      }
    })
  }

  /** A script makes its outputs in memory of its own, so one that stays on a GPU has been copied to the arena there. */
  #noteOutputs(call: number, stepIndex: number, outputs: readonly Placed[]): void {
    const { config, runsCode, runsOnGpu } = this.#steps[stepIndex]!
    this.#tell(call, stepIndex, (span) => {
      for (const output of outputs) {
        const [{ gpu, byteLength }, tensor] = [output, config.outputs[output.index]?.name]
        if (tensor === undefined) continue
        span.located({ role: 'output', tensor, gpu, byteLength })
        const from = runsCode ? (gpu ?? output.madeOn) : gpu === undefined ? runsOnGpu : undefined
        if (from !== undefined && canBeOnGpu(output)) span.copied({ tensor, from, to: gpu, byteLength })
      }
    })
  }

  #tell(call: number, stepIndex: number, tell: (span: Span) => void): void {
    const { span } = this.#work.calls[call]!
    if (span) atStep(span, stepIndex, tell)
  }
}

export function isTraced({ span }: CallContent): boolean {
  return span !== undefined
}

function canBeOnGpu({ datatype, byteLength }: Placed): boolean {
  return datatype !== 'BYTES' && byteLength > 0
}
