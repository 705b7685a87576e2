import type { MessagePort } from 'node:worker_threads'
import type { JobMessage, Report, ToThread } from '../pool/messages.ts'
import { ModelCalls } from './calls.ts'
import { runJob, type JobContext } from './job.ts'
import { OpenRequests } from './requests.ts'
import { runStreamJob } from './stream-job.ts'

/** What a thread has only if it runs a script, which goes on talking with the coordinator while a job runs. */
export class ScriptLink {
  readonly calls: ModelCalls
  readonly #requests = new OpenRequests()
  readonly #port: MessagePort
  readonly #context: JobContext

  constructor(port: MessagePort, context: JobContext) {
    this.calls = new ModelCalls(port, context.allocator)
    this.#port = port
    this.#context = context
    port.on('message', (message: ToThread) => {
      if (message.kind === 'answer') this.calls.receive(message)
      else if (message.kind === 'credit') this.#requests.credit(message)
      else this.#requests.cancel(message)
    })
  }

  async run(job: JobMessage): Promise<Report> {
    const requests = this.#requests.open(job)
    const report = await (job.windows.length > 0
      ? runStreamJob(job, requests, this.#context, this.#port)
      : runJob(job, this.#context, requests))
    this.#requests.close(job)
    return report
  }
}
