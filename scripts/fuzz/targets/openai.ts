import { decodeOpenAiRequest, OPENAI_ROUTES } from '../../../packages/protocol/dist/index.js'
import { attempt, bytes, check, Refusal, type Target } from '../target.ts'

export const openai: Target = {
  form: 'text',
  words: ['"tool_choice"', '"required"', '"max_completion_tokens"', '"modalities"', '"__proto__"', '"stream_options"'],
  seeds: [
    bytes('{"model":"m","input":["a","é"],"dimensions":2,"encoding_format":"base64","prompt_name":"q","user":null}'),
    bytes('{"query":"q","documents":["a",{"text":"b"}],"top_n":1,"return_documents":false}'),
    bytes('{"model":"m","prompt":["a","b"],"n":2,"seed":1,"stop":"x","logit_bias":{"1":-2},"stream":true}'),
    bytes(
      '{"model":"m","messages":[{"role":"user","content":[{"type":"text","text":"a"}]}],"temperature":0.5,',
      '"tools":[{"type":"function","function":{"name":"f"}}],',
      '"response_format":{"type":"json_schema","json_schema":{"schema":{"type":"object"}}}}',
    ),
  ],
  run(input) {
    const outcomes = OPENAI_ROUTES.map((route) => attempt(() => decodeOpenAiRequest(route, [input])))
    for (const request of outcomes) {
      if (request instanceof Refusal) continue
      check(request.rowCount > 0)
      for (const column of Object.values(request.columns)) {
        check(column.length === request.rowCount && column.every((text) => typeof text === 'string'))
      }
    }
    return outcomes.some((request) => !(request instanceof Refusal))
  },
}
