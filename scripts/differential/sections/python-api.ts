// `triton_python_backend_utils`, case by case. The cases are in support/api_probe.py, and are named "EXPRESSION with X".
import { difference } from '../support/compare.ts'
import { vector } from '../support/tensors.ts'

const raises = (result) => result.startsWith('raises ')
const works = (result) => !raises(result)
const row = (name, ...values) => difference(name, /^result$/, ...values)
const ACCEPTS_MORE = row('Arguments of other types', raises, works)

/** Each case that matches must differ in the way that its row says. */
const KNOWN = [
  [/^pb\.Logger\.log\(message=x\) with (None|1|\[|np\.array|pathlib)/, ACCEPTS_MORE],
  [/ with '\\ud800'$|\.(name|message|request_id)\(\) with b'\\xff'$/, ACCEPTS_MORE],
  [/^(pb\.InferenceResponse|call).* with (\{T\}|\{'X'\}|.*\.values\(\))$/, ACCEPTS_MORE],
  [/^pb\.Tensor\((name=|'t', x\) with np\.ma|.* with np\.dtype\('>f4'\))/, ACCEPTS_MORE],
  [/^pb\.PreferredMemory\(x\) with (0|1|pb\.MetricFamily)/, ACCEPTS_MORE],
  [/^call\(correlation_id=x\).* with np\.(u?int\d+|array)\(1\)$/, ACCEPTS_MORE],
  [/(exec\(x\)|dependents=x\))\)? with (None|''|'no'|\[\])$/, ACCEPTS_MORE],
  [/^family\('HISTOGRAM'\)\.Metric\(\{'of'.* with (\(|np|range|\{)/, ACCEPTS_MORE],
  [/^pb\.is_model_ready\('mix'.* with 1$/, ACCEPTS_MORE],
  [/add_input.* with \{\*\*PORT, 'optional': True\}$/, ACCEPTS_MORE],
  [
    /^pb\.numpy_to_triton_type.* with (np\.u?longlong|[a-z]+|np\.dtype\('(S3|>f4)'\)|'float32')$/,
    row('Arguments of other types', 'None', works),
  ],
  [/with dict\(model_name='m', inputs=\[\]\)$/, row("A call's `requested_output_names`", 'raises TypeError', works)],
  [
    /with (\{'a': 2\*\*64\}|.*'data_type': 'FP32'\})$|max_batch_size=x\) with 8\.0$/,
    row('A value that cannot be sent or loaded', works, raises),
  ],
  [/max_batch_size=x\) with np\.int64/, row('Arguments of other types', works, works)],
  [
    /labels=x\) with \{'a': b'b'\}$|repr\(x\)\}, x\) with \['1'\]$|files=x\) with \{1: /,
    row('A wrong element in `labels`, `buckets` or `files`', raises, raises),
  ],
  [/^np\.shares_memory\(pb\.Tensor\.from_dlpack/, row('`as_numpy()` of a tensor from `from_dlpack`', 'False', 'True')],
  [
    /^pb\.serialize.* with np\.(zeros\(\(0|array\(\[\],)/,
    row('`serialize_byte_tensor` of an empty array', '()', "b''"),
  ],
  [
    /^pb\.serialize.*np\.bytes_/,
    row('An `np.bytes_` in an object array', (result) => result.includes("b'a'"), String.raw`b'\x01\x00\x00\x00a'`),
  ],
  [/^T\.triton_dtype/, row('`triton_dtype()`', 'raises TypeError', '11')],
]

/** Only Consort is asked these, and must give this result. */
const FATAL_TO_TRITON = [
  [/^pb\.Tensor\.from_dlpack\('t', x\) with A/, /^Tensor.*\[\[0\.0, 1\.0, 2\.0, 3\.0\]\]/],
  [/ with 'a b'$|labels=x\) with \{('a': 1|1: |'a b')| with \[2, 1\]$/, /^raises TritonModelException$/],
  [/^updated\(('COUNTER', 'increment', x\) with -1$|\*x)/, /^raises TritonModelException$/],
  // A refused call of model control may corrupt a lock in Triton's shared memory, and then Triton aborts.
  [/model_version=x\) with 'a'$|files=x\) with \{'a'/, /^raises TritonModelException$/],
  [/^pb\.load_model.* with '(nothing|\{)'$/, /^raises TritonModelException$/],
  [/model_version=x\) with '-1'$/, /^True$/],
]

async function ask(server, name) {
  const { ok, body, error } = await server.json({ model: 'api', inputs: { CASE: vector('BYTES', name) } })
  return { ok, error, result: body && JSON.parse(body.outputs.RESULT.data[0]) }
}

export async function pythonApi(t, { consort, same }) {
  const names = (await ask(consort, '')).result
  for (const name of names) {
    const fatal = FATAL_TO_TRITON.find(([cases]) => cases.test(name))
    const differs = KNOWN.find(([cases]) => cases.test(name))?.[1]
    if (fatal) t.match((await ask(consort, name)).result, fatal[1], name)
    else await same(t, name, (server) => ask(server, name), { differs })
  }
  const unused = [...KNOWN, ...FATAL_TO_TRITON].filter(([cases]) => !names.some((name) => cases.test(name)))
  t.same(unused, [], 'every known difference has a case')
}
