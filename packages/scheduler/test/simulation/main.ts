// The long mode: npm run simulate -- --requests 1000000
import { parseArgs } from 'node:util'
import * as scheduler from '@consort/scheduler'
import { catchPlantedBugs } from './planted-bugs.ts'
import { simulate } from './simulate.ts'

const options = { seed: { type: 'string', default: '1' }, requests: { type: 'string', default: '1000000' } }
const { values } = parseArgs({ options })
const [first, requests] = [Number(values.seed), Number(values.requests)]
if (!Number.isInteger(first) || !(requests > 0)) throw new Error('--seed and --requests take whole numbers')

const tally = { requests: 0 }
let seed = first
while (tally.requests < requests) simulate(scheduler, seed++, tally)
console.log(`Seeds ${first} to ${seed - 1} kept every promise.`)
console.table(tally)
console.log(`The simulation caught all ${await catchPlantedBugs()} planted bugs.`)
