import { fileURLToPath } from 'node:url'
import t from 'tap'
import { builtIn, column, errorsOf, matrix, numbers, reference, texts } from './built-in-support.ts'
import { serve } from './support.ts'

const TEXTS = [
  'a cat sits on the mat',
  '',
  '  two  spaces\tand a tab\r\n',
  'Ünïcode: ½ ﬁ ΟΔΟΣ Ελλάδα İstanbul ß e\u0301',
  '東京都の𠮷野家で食べる 👩‍👩‍👧🙂🙂 مرحبا',
  '\uFEFFa mark, a\0nul, a \uFFFD and a\u200Bjoint',
  '[SEP] <s> <|endoftext|> x',
]
const PAIRS = TEXTS.map((text, at) => [text, TEXTS.at(-1 - at)])
const [SHORT, LONG] = ['a cat', 'the kitten rests on a rug and a cat sits on the mat '.repeat(3)]
/** Each side of half the room, and of all of it. */
const LENGTHS = [5, 6, 7, 8, 40]
const GRADED = LENGTHS.flatMap((first) => LENGTHS.map((second) => ['a '.repeat(first), 'the '.repeat(second)]))
const FILES = {
  word_piece: { pad: '[PAD]', side: 'right' },
  byte_level: { pad: '<|endoftext|>', side: 'right' },
  byte_fallback: { pad: '</s>', side: 'left' },
  unigram: { pad: '<pad>', side: 'right' },
}

/** `parameters` are Consort's, and the rest says the same to Python. */
const CASES = Object.entries(FILES).flatMap(([file, padding]) =>
  [
    { rows: [...TEXTS, LONG.repeat(5)] },
    { rows: PAIRS, parameters: { add_special_tokens: false, max_length: 15 }, special: false, cut: { max_length: 15 } },
    { rows: [...PAIRS, ...GRADED], parameters: { max_length: 16 }, cut: { max_length: 16 } },
    {
      rows: [[SHORT, LONG]],
      parameters: { max_length: 16, truncation: 'only_second' },
      cut: { max_length: 16, strategy: 'only_second' },
    },
    {
      rows: [
        [LONG, SHORT],
        [SHORT, ''],
      ],
      parameters: { max_length: 16, truncation: 'only_first', truncation_side: 'left', padding_side: 'left' },
      cut: { max_length: 16, strategy: 'only_first', direction: 'left' },
      side: 'left',
    },
  ].map((one) => ({ file, ...padding, ...one })),
)
const wordPiece = fileURLToPath(new URL('../../../models/tokenizer/1/tokenizer.json', import.meta.url))
const { files, answers } = reference('tokenize', { wordPiece, cases: CASES })

const WORDS = 'cat '.repeat(600)
const SIXTEEN = { rows: [SHORT, LONG], fill: { length: 16 }, cut: { max_length: 16 } }
const idsOf = (dims) => `output { name: "input_ids" dims: ${dims} } output { name: "attention_mask" }`
/** With `save`, Consort gets the file that Python saves with these settings. `beside` is its tokenizer_config.json. */
const SIZED = {
  by_dims: { ...SIXTEEN, more: idsOf(16) },
  by_dims_alone: { ...SIXTEEN, rows: [SHORT], more: idsOf(16), beside: { model_max_length: 8 } },
  cut_below_dims: { ...SIXTEEN, cut: { max_length: 8 }, parameters: { max_length: 8 }, more: idsOf(16) },
  by_file: { ...SIXTEEN, rows: [SHORT], save: true },
  by_file_and_limit: { ...SIXTEEN, rows: [SHORT], save: true, parameters: { max_length: 16 } },
  by_parameter: { ...SIXTEEN, rows: [SHORT], parameters: { padding: 'max_length' }, beside: { model_max_length: 16 } },
  by_multiple: { rows: [SHORT, ''], fill: { pad_to_multiple_of: 8 }, save: true },
  longest: { rows: [SHORT, ''], parameters: { padding: 'longest' }, fileOf: 3 },
  above_file: { rows: [SHORT, ''], parameters: { max_length: 32 }, fileOf: 3 },
  below_file: { rows: [SHORT, ''], parameters: { max_length: 15 }, fileOf: 3 },
  limited: { rows: [WORDS], cut: { max_length: 512 }, beside: { model_max_length: 512 } },
  unlimited: { rows: [WORDS], beside: { model_max_length: 1e30 } },
  lifted: { rows: [WORDS], parameters: { max_length: 0 }, beside: { model_max_length: 512 } },
  leftwards: {
    rows: [SHORT, LONG],
    pad: '<unk>',
    side: 'left',
    cut: { max_length: 16, direction: 'left' },
    beside: { model_max_length: 16, padding_side: 'left', truncation_side: 'left', pad_token: { content: '<unk>' } },
  },
}
const sizedCases = Object.values(SIZED).map((one) => ({ file: 'unigram', ...FILES.unigram, ...one }))
const { files: sizedFiles, answers: sized } = reference('tokenize', { wordPiece, cases: sizedCases })
const sizedModel = ({ parameters, more, beside, fileOf }, at) =>
  builtIn('tokenizer', parameters, more, {
    '1/tokenizer.json': sized[fileOf ?? at].saved ?? sizedFiles.unigram,
    ...(beside && { 'tokenizer_config.json': JSON.stringify(beside) }),
  })

const tokenizer = (file, parameters, more) => builtIn('tokenizer', parameters, more, { 'tokenizer.json': files[file] })
const { infer, statistics, log } = await serve(
  t,
  {
    ...Object.fromEntries(CASES.map(({ file, parameters }, at) => [`case${at}`, tokenizer(file, parameters)])),
    ...Object.fromEntries(Object.keys(FILES).map((file) => [file, tokenizer(file, { mode: 'decode' })])),
    ...Object.fromEntries(Object.entries(SIZED).map(([name, one], at) => [name, sizedModel(one, at)])),
    verbatim: tokenizer('byte_fallback', { mode: 'decode', skip_special_tokens: false }),
    narrow: tokenizer(
      'unigram',
      { pad_token: '<unk>' },
      `max_batch_size: 0 input { name: "text" dims: [-1, 1] }
       output { name: "input_ids" data_type: TYPE_INT32 } output { name: "attention_mask" data_type: TYPE_BOOL }`,
    ),
    batched: tokenizer(
      'unigram',
      { max_length: 12, truncation: 'refuse', max_text_bytes: 1000 },
      'dynamic_batching { preferred_batch_size: 5 max_queue_delay_microseconds: 60000000 }',
    ),
    marked: builtIn('tokenizer', {}, 'max_batch_size: 2', { 'tokenizer.json': `\uFEFF${files.unigram}` }),
    in_pieces: {
      config: `max_batch_size: 4 ensemble { step { model_name: "marked"
        input_map { key: "text" value: "text" } output_map { key: "input_ids" value: "input_ids" } } }`,
    },
    prompted: tokenizer(
      'word_piece',
      { prompts: String.raw`{\"query\": \"the cat \", \"plain\": \"\"}`, default_prompt: 'query', padding: 'longest' },
      `input { name: "prompt_name" optional: true }
       output { name: "input_ids" } output { name: "text_mask" } output { name: "num_tokens" }`,
    ),
    cased: tokenizer('byte_level'),
    lowercased: tokenizer('byte_level', { lowercase: true }),
    bad_prompts: tokenizer('word_piece', { prompts: '[]', default_prompt: 'query' }),
    no_file: builtIn('tokenizer'),
    not_json: builtIn('tokenizer', {}, '', { '1/tokenizer.json': '<html>' }),
    other_json: builtIn('tokenizer', {}, '', { '1/tokenizer.json': '{ "model": 1 }' }),
    too_short: tokenizer('unigram', { max_length: 4 }),
    no_length: tokenizer('unigram', { truncation: 'refuse' }),
    no_fixed_length: tokenizer('unigram', { padding: 'max_length' }),
    two_lengths: tokenizer('unigram', {}, `${idsOf(16)} output { name: "token_type_ids" dims: 8 }`),
    bad_config: builtIn('tokenizer', {}, '', { 'tokenizer.json': files.unigram, 'tokenizer_config.json': '{' }),
    no_pad: tokenizer('unigram', { pad_token: '[PAD]' }),
  },
  { exitOnError: false },
)

t.test('a prompt goes before its text, and is counted but left out of text_mask', async (t) => {
  const encode = async (text, names) => {
    const { outputs } = await infer('prompted', { text: column(text), ...(names && { prompt_name: column(names) }) })
    return Object.fromEntries(Object.entries(outputs).map(([name, tensor]) => [name, numbers(tensor)]))
  }
  const joined = await encode(['the cat sits'], ['plain'])
  t.strictSame(await encode(['sits']), { ...joined, text_mask: [0, 0, 0, 1, 1] })
  t.match(await encode(['sits', 'sits'], ['plain', '']), {
    num_tokens: [3, 5],
    text_mask: [1, 1, 1, 0, 0, 0, 0, 0, 1, 1],
  })
  await t.rejects(encode(['sits'], ['document']), { code: 'INVALID_ARG', message: /prompts are 'query'.* 'plain'/ })
  t.match(errorsOf(log, 'bad_prompts'), /must be a JSON object of strings[^]*must be a name in 'prompts'/)
})

t.test('lowercase changes the text but not its special tokens', async (t) => {
  const ids = async (model, text) => numbers((await infer(model, { text: column([text]) })).outputs.input_ids)
  t.strictSame(await ids('lowercased', 'A CAT <|endoftext|>'), await ids('cased', 'a cat <|endoftext|>'))
  t.notSame(await ids('cased', 'A CAT'), await ids('cased', 'a cat'))
})

t.test("ids, masks, types and decoded texts equal Python's", async (t) => {
  for (const [at, { file, rows, parameters }] of CASES.entries()) {
    const inputs = Array.isArray(rows[0])
      ? { text: column(rows.map(([text]) => text)), text_pair: column(rows.map(([, pair]) => pair)) }
      : { text: column(rows) }
    const { outputs } = await infer(`case${at}`, inputs)
    const { decoded, ...expected } = answers[at]
    for (const [name, rows] of Object.entries(expected)) {
      const actual = { shape: outputs[name].shape, data: numbers(outputs[name]) }
      t.strictSame(actual, matrix(rows), `${name} of ${file} with ${JSON.stringify(parameters)}`)
    }
    t.strictSame(texts((await infer(file, { ids: outputs.input_ids })).outputs.text), decoded)
  }
})

t.test("a stream's pieces are whole characters, and join to the whole text", async (t) => {
  for (const file of Object.keys(FILES)) {
    const { input_ids, attention_mask, decoded } = answers[CASES.findIndex((one) => one.file === file)]
    for (const row of TEXTS.keys()) {
      const ids = input_ids[row].filter((_, at) => attention_mask[row][at])
      for (const stride of row === 4 ? [1, 3] : [1]) {
        const starts = [...ids.keys()].filter((at) => at % stride === 0)
        const item = (at) => ({ ids: matrix([ids.slice(at, at + stride)]), previous_ids: matrix([ids.slice(0, at)]) })
        const pieces = await Promise.all(starts.map((at) => infer(file, item(at))))
        t.equal(pieces.flatMap(({ outputs }) => texts(outputs.text)).join(''), decoded[row], `${file}, text ${row}`)
      }
    }
  }
})

t.test('decoding can keep special tokens, and refuses what is no id', async (t) => {
  const decode = async (...rows) => texts((await infer('verbatim', { ids: matrix(rows) })).outputs.text)
  t.strictSame(await decode([1, 1_000_000, 2]), ['<s></s>'])
  t.strictSame(await decode([], []), ['', ''])
  await t.rejects(decode([1], [-100]), { code: 'INVALID_ARG', message: /row 1 of input 'ids' has -100/ })
  await t.rejects(decode([2 ** 32]), { code: 'INVALID_ARG' })
})

t.test('a config narrows the tensors, and changes their types and axes', async (t) => {
  const { outputs } = await infer('narrow', { text: column(['', 'a']) })
  t.strictSame(Object.keys(outputs), ['input_ids', 'attention_mask'])
  t.strictSame(outputs.input_ids.data.slice(0, 3), Int32Array.of(0, 2, 3))
  t.strictSame(outputs.attention_mask.data.slice(0, 3), Uint8Array.of(1, 1, 0))
  t.strictSame((await infer('narrow', { text: column([]) })).outputs.input_ids.shape, [0, 0])
})

t.test('in a batch, bad text fails alone and no request is padded for another', async (t) => {
  const elements = ['', Uint8Array.of(0xed, 0xa0, 0x80), LONG, 'a'.repeat(1001), SHORT]
  const [empty, ...others] = elements.map((element) => infer('batched', { text: column([element]) }))
  t.strictSame(numbers((await empty).outputs.input_ids), [0, 2])
  await t.rejects(others[0], { code: 'INVALID_ARG', message: "model 'batched' failed: text 0 is not UTF-8" })
  await t.rejects(others[1], { code: 'INVALID_ARG', message: /text 0 has \d+ tokens, but 'max_length' is 12/ })
  await t.rejects(others[2], { code: 'INVALID_ARG', message: /'max_text_bytes': 1001 against 1000/ })
  t.ok((await others[3]).outputs.input_ids.shape[1] > 2)
  t.equal(statistics('batched').execution_count, 1)
})

t.test("a pair that its strategy cannot cut is the caller's error", async (t) => {
  const pair = { text: column([LONG]), text_pair: column([SHORT]) }
  await t.rejects(infer('case3', pair), {
    code: 'INVALID_ARG',
    message: /'max_length' is 16, and 'truncation' is 'only_second'/,
  })
})

t.test('a long pair is cut without pairing all that overflows', async (t) => {
  const long = column(['[SEP]'.repeat(50_000)])
  t.strictSame((await infer('case2', { text: long, text_pair: long })).outputs.input_ids.shape, [1, 16])
})

t.test('a file may have a byte-order mark', async (t) => {
  t.strictSame(numbers((await infer('marked', { text: column(['']) })).outputs.input_ids), [0, 2])
})

t.test('a step is padded as one request, however many rows it has', async (t) => {
  const rows = [SHORT, SHORT, LONG]
  const { outputs } = await infer('in_pieces', { text: column(rows) })
  const long = numbers((await infer('marked', { text: column([LONG]) })).outputs.input_ids)
  t.strictSame([outputs.input_ids.shape, numbers(outputs.input_ids).slice(-long.length)], [[3, long.length], long])
  await t.rejects(infer('marked', { text: column(rows) }), { message: /batch-size must be <= 2/ })
})

t.test("lengths from the dims, the parameters and both files give Python's ids", async (t) => {
  for (const [at, [name, { rows }]] of Object.entries(SIZED).entries()) {
    const { outputs } = await infer(name, { text: column(rows) })
    for (const [output, tensor] of Object.entries(outputs)) {
      t.strictSame({ shape: tensor.shape, data: numbers(tensor) }, matrix(sized[at][output]), `${output} of ${name}`)
    }
  }
})

t.test('what only the file can show fails the load', async (t) => {
  t.match(errorsOf(log, 'no_file'), /there is no tokenizer.json in \S+1 or \S+no_file/)
  t.match(errorsOf(log, 'not_json'), /tokenizer.json is not a tokenizer in Hugging Face's format/)
  t.match(errorsOf(log, 'other_json'), /tokenizer.json is not a tokenizer in Hugging Face's format/)
  t.match(errorsOf(log, 'too_short'), /'max_length' must be above 4/)
  t.match(errorsOf(log, 'no_length'), /'truncation' needs a 'max_length'/)
  t.match(errorsOf(log, 'no_fixed_length'), /'padding' is 'max_length', so it needs a 'max_length'/)
  t.match(errorsOf(log, 'two_lengths'), /'token_type_ids' is declared \[8\], but .* has \[16\]/)
  t.match(errorsOf(log, 'bad_config'), /tokenizer_config.json cannot be read/)
  t.match(errorsOf(log, 'no_pad'), /'pad_token' must be a token of the vocabulary/)
})
