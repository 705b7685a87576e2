import { randomUUID } from 'node:crypto'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { statuses } from '../support/compare.ts'
import { bytesOf, rows } from '../support/tensors.ts'

const ROUTE = '/v2/systemsharedmemory'
const REGION_BYTES = 64
const fails = true

const place = (offset, size = 16, region = 'io') => ({
  shared_memory_region: region,
  shared_memory_offset: offset,
  shared_memory_byte_size: size,
})
const request = (input, output) => ({
  model: 'pipeline',
  inputs: { A: { datatype: 'FP32', shape: [1, 4], parameters: input } },
  outputs: [{ name: 'X', parameters: output }],
})

const TOO_SMALL = 'An output larger than its place in a region'
const BAD_REQUESTS = [
  ['an unknown region', request(place(0, 16, 'nothing'), place(32))],
  ['an input of the wrong size', request(place(0, 12), place(32))],
  ['classes in a region', request(place(0), { ...place(32), classification: 1 })],
  ['an input past the end', request(place(60), place(32))],
  [
    'too little room for an output',
    request(place(0), place(32, 8)),
    { json: statuses(TOO_SMALL, 500, 400), grpc: statuses(TOO_SMALL, 'INTERNAL', 'INVALID_ARGUMENT') },
  ],
]

const fill = ({ key }) => writeFileSync(`/dev/shm${key}`, Buffer.concat([bytesOf(rows(2))], REGION_BYTES))

/** Triton 2.51 goes wrong with two regions in one file, and with a region that is not at its start. */
function newRegion(t) {
  const region = { key: `/consort-test-${randomUUID()}`, offset: 0, byte_size: REGION_BYTES }
  fill(region)
  t.teardown(() => rmSync(`/dev/shm${region.key}`))
  return region
}

export async function sharedMemory(t, { same, triton, consort, judge }) {
  const [io, other, spare] = [newRegion(t), newRegion(t), newRegion(t)]
  const register = (name, fields) => (server) => server.post(`${ROUTE}/region/${name}/register`, fields)

  await same(t, 'register', register('io', io))
  await same(t, 'register by gRPC', (server) => server.rpc('SystemSharedMemoryRegister', { ...other, name: 'other' }))
  await same(t, 'the status of all', (server) => server.rpc('SystemSharedMemoryStatus'))
  await same(t, 'the status of one', (server) => server.get(`${ROUTE}/region/io/status`))

  for (const wire of ['json', 'grpc']) {
    // They share the file, so they take turns.
    const answers = []
    for (const server of [triton, consort]) {
      fill(io)
      const answer = await server[wire](request(place(4), place(32, 24)))
      answers.push({ ...answer, region: readFileSync(`/dev/shm${io.key}`, 'hex') })
    }
    judge(t, `in and out, by ${wire}`, answers)
    for (const [label, bad, differs] of BAD_REQUESTS) {
      await same(t, `${label}, by ${wire}`, (server) => server[wire](bad), { fails, differs: differs?.[wire] })
    }
  }

  await same(t, 'a name that is taken', register('io', spare), { fails })
  await same(t, 'the status of an unknown region', (server) => server.get(`${ROUTE}/region/nothing/status`), { fails })
  await same(t, 'unregister an unknown region', (server) => server.post(`${ROUTE}/region/nothing/unregister`))
  await same(t, 'unregister one', (server) => server.rpc('SystemSharedMemoryUnregister', { name: 'io' }))
  await same(t, 'what is left', (server) => server.get(`${ROUTE}/status`))
  for (const [label, fields, expected] of [
    [
      'a key that does not exist',
      { key: `${spare.key}-lost` },
      { fails, differs: statuses('A shared memory key that does not exist', 500, 400) },
    ],
    ['more than the file holds', { byte_size: 2 * REGION_BYTES }, { fails }],
    ['an offset within a page', { offset: 8, byte_size: 8 }, { differs: statuses("A region's offset", 400, 200) }],
  ]) {
    await same(t, label, register('spare', { ...spare, ...fields }), expected)
  }
  await same(t, 'unregister all', (server) => server.post(`${ROUTE}/unregister`))
  await same(t, 'nothing is left', (server) => server.get(`${ROUTE}/status`))
  await same(t, 'CUDA status', (server) => server.get('/v2/cudasharedmemory/status'))
  await same(t, 'CUDA unregister', (server) => server.rpc('CudaSharedMemoryUnregister'))
}
