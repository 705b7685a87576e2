// The chat and completions routes. Each choice is one request to the model.
import { Completion, FieldError, fieldNamedIn, GENERATION_TENSORS, type RouteInputName } from '@consort/protocol'
import { ResponseTransform, type EncodedResponse, type HeldResponse, type InferListener } from '@consort/runtime'
import type { Failure } from '@consort/tensor'
import { EventWriter } from '../event-writer.ts'
import { JSON_TYPE, type Exchange } from '../exchange.ts'
import { errorEvent } from './errors.ts'
import { receiveJob, type Job } from './job.ts'

type GenerationRoute = 'chat' | 'completions'
type GenerationJob = Job<GenerationRoute>
type ListenerFor = (choice: number) => InferListener

const OUTPUTS = GENERATION_TENSORS.outputs.map(({ name }) => name)
/** What keeping a response's text costs besides its bytes. */
const PART_OVERHEAD_BYTES = 64

export function complete(exchange: Exchange, route: GenerationRoute): void {
  receiveJob(exchange, route, (job) => {
    const { rowCount, options } = job.request
    const columns = chooseColumns(job, route)
    const completion = new Completion(route, job.modelId, rowCount, options)
    job.send({
      rowsPerPiece: 1,
      columns,
      flags: {
        stream: options.isStreamed,
        exclude_input_in_output: true,
        return_finish_reason: true,
        return_num_input_tokens: true,
        return_num_output_tokens: true,
      },
      outputs: OUTPUTS,
      listenerFor: options.isStreamed ? streamChunks(job, completion) : gatherWhole(job, completion),
    })
  })
}

/** Throws for an option that the model has no tensor for. */
function chooseColumns({ request, openai, model, modelId }: GenerationJob, route: GenerationRoute): RouteInputName[] {
  const { inputs, outputs } = openai
  const { hasTools, samplingField } = request.options
  const refusal = (field: string, lack: string): FieldError =>
    new FieldError(field, `model '${modelId}' cannot honour '${field}', since it has no ${lack}`)
  const prompt = route === 'chat' && inputs.messages !== undefined ? 'messages' : 'text_input'
  if (!request.columns[prompt]) {
    const message = `model '${modelId}' takes only one user message of plain text, since it has no input 'messages'`
    throw new FieldError('messages', message)
  }
  if (hasTools && inputs.tools === undefined) throw refusal('tools', `input 'tools'`)
  if (hasTools && outputs.tool_calls === undefined) throw refusal('tools', `output 'tool_calls'`)
  if (samplingField && inputs.sampling_parameters === undefined) {
    throw refusal(samplingField, `input 'sampling_parameters'`)
  }
  const sendsTools = hasTools || (inputs.tools !== undefined && !model.config.inputs[inputs.tools]!.optional)
  return [prompt, 'sampling_parameters', ...(sendsTools ? (['tools'] as const) : [])]
}

/** Answers with a model's failure, and with the field that it blames. */
function refuse({ exchange, request }: GenerationJob, failure: Failure): void {
  const field = failure.code === 'INVALID_ARG' && fieldNamedIn(failure.message, request.options)
  exchange.fail(failure, field && new FieldError(field, failure.message))
}

function gatherWhole(job: GenerationJob, completion: Completion): ListenerFor {
  const { exchange } = job
  const { codecs, memory } = exchange.context.service
  let unfinished = job.request.rowCount
  const fail = (failure: Failure): void => {
    job.cancel()
    refuse(job, failure)
  }
  const take = async (choice: number, response: HeldResponse, final: boolean): Promise<void> => {
    try {
      // Nothing else bounds a model that never ends.
      const byteLength = response.outputs.reduce((sum, { bytes }) => sum + bytes.length, PART_OVERHEAD_BYTES)
      const overflow = memory.overflow(byteLength)
      if (overflow) return fail(overflow)
      exchange.charge(byteLength)
      completion.add(choice, job.outputsOf(response), final)
    } catch (error) {
      job.cancel()
      throw error
    } finally {
      response.release()
    }
    if (!final || --unfinished > 0) return
    exchange.send(200, JSON_TYPE, await codecs.encodeOpenAi(completion.whole(), () => exchange.open))
  }
  return (choice) => ({
    onFailure: fail,
    onResponse: (response, final) =>
      void take(choice, response, final).catch((error: unknown) => exchange.failWith(error)),
  })
}

/** The head waits for the first response, so that a request that the model refuses gets the status of its error. */
function streamChunks(job: GenerationJob, completion: Completion): ListenerFor {
  const { exchange } = job
  const { codecs } = exchange.context.service
  const writer = new EventWriter(exchange)
  let unfinished = job.request.rowCount
  job.onEnd = () => {
    writer.isComplete = true
    writer.discard()
  }
  const listener = {
    timesItsReader: writer.timesItsReader,
    onResponse(response: HeldResponse, final: boolean, json: EncodedResponse['json'] | undefined): void {
      if (writer.isComplete || json === undefined) return response.release()
      writer.add(json, response)
      if (!final || --unfinished > 0) return
      const usage = completion.usageChunk()
      if (usage) writer.add(JSON.stringify(usage))
      writer.isComplete = true
      writer.add('[DONE]')
    },
    onFailure(failure: Failure): void {
      job.cancel()
      if (writer.isComplete) return
      writer.isComplete = true
      if (exchange.open) refuse(job, failure)
      else writer.add(errorEvent(failure))
    },
  }
  return (choice) =>
    new ResponseTransform(listener, (response, final) => {
      const chunk = completion.add(choice, job.outputsOf(response), final)
      return chunk && codecs.encodeOpenAi(chunk, () => !writer.isComplete)
    })
}
