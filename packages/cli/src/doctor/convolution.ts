// The doctor's ONNX model. It is a convolution, since on a GPU nothing less loads cuDNN.

/** A protobuf field that holds a message or text of under 128 bytes. */
function field(number: number, ...content: number[][]): number[] {
  return [(number << 3) | 2, content.flat().length, ...content.flat()]
}
const integer = (number: number, value: number): number[] => [number << 3, value]
const text = (number: number, value: string): number[] => field(number, [...Buffer.from(value)])

/** An input or output of a graph: FP32, with one channel of `size` by `size`. */
function square(number: number, name: string, size: number): number[] {
  const axes = [1, 1, size, size].map((length) => field(1, integer(1, length)))
  return field(number, text(1, name), field(2, field(1, integer(1, 1), field(2, ...axes))))
}

const NODE = field(1, text(1, 'X'), text(1, 'W'), text(2, 'Y'), text(4, 'Conv'))
const GRAPH = field(7, NODE, text(2, 'g'), square(11, 'X', 3), square(11, 'W', 2), square(12, 'Y', 2))

/** Y = Conv(X, W), with IR version 8 and opset 13. */
export const CONVOLUTION = {
  file: 'model.onnx',
  content: Uint8Array.from([...integer(1, 8), ...GRAPH, ...field(8, integer(2, 13))]),
  inputs: {
    X: { shape: [1, 1, 3, 3], data: [1, 2, 3, 4, 5, 6, 7, 8, 9] },
    W: { shape: [1, 1, 2, 2], data: [1, 2, 3, 4] },
  },
  expected: [37, 47, 67, 77],
}
