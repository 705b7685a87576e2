// As much of ONNX's file format as it takes to join graphs. The fields that are left out pass through unread.
import { createRequire } from 'node:module'
import type protobuf from 'protobufjs'

const SCHEMA = `
  syntax = "proto2";
  message Model {
    optional int32 irVersion = 1;
    optional Graph graph = 7;
    repeated OperatorSet operatorSets = 8;
    repeated bytes functions = 25;
  }
  message OperatorSet { optional string domain = 1; optional int32 version = 2; }
  message Graph {
    repeated Node nodes = 1;
    optional string name = 2;
    repeated Tensor initializers = 5;
    repeated Value inputs = 11;
    repeated Value outputs = 12;
    repeated Value values = 13;
    repeated bytes sparseInitializers = 15;
  }
  message Node {
    repeated string inputs = 1;
    repeated string outputs = 2;
    optional string name = 3;
    optional string operator = 4;
    repeated Attribute attributes = 5;
    optional string domain = 7;
  }
  message Attribute {
    optional Tensor tensor = 5;
    optional Graph graph = 6;
    optional bytes sparseTensor = 22;
  }
  message Tensor {
    repeated int64 shape = 1;
    optional int32 elementType = 2;
    optional string name = 8;
    repeated Entry externalData = 13;
    optional bool isExternal = 14;
  }
  message Entry { optional string key = 1; optional string value = 2; }
  message Value { optional string name = 1; optional Type type = 2; }
  message Type { optional TensorType tensor = 1; }
  message TensorType { optional int32 elementType = 1; optional Shape shape = 2; }
  message Shape { repeated Axis axes = 1; }
  message Axis { optional string name = 2; }
`

export interface Model {
  irVersion: number
  graph: Graph
  operatorSets: { domain: string; version: number }[]
  functions: Uint8Array[]
}

export interface Graph {
  name: string
  nodes: Node[]
  initializers: Tensor[]
  inputs: Value[]
  outputs: Value[]
  /** The declared types of inner values. */
  values: Value[]
  sparseInitializers: Uint8Array[]
}

export interface Node {
  name: string
  domain: string
  operator: string
  /** An empty name skips an optional operand or result. */
  inputs: string[]
  outputs: string[]
  attributes: { tensor: Tensor | null; graph: Graph | null; sparseTensor: Uint8Array }[]
}

export interface Tensor {
  name: string
  shape: unknown[]
  elementType: number
  isExternal?: boolean
  externalData?: { key: string; value: string }[]
}

export interface Value {
  name: string
  /** An axis of a fixed size has no name. */
  type: { tensor: { elementType: number; shape: { axes: { name?: string }[] } | null } | null } | null
}

/** A graph, and the bodies of its loops and branches at any depth. */
export function graphsIn(graph: Graph): Graph[] {
  const bodies = graph.nodes.flatMap(({ attributes }) => attributes.flatMap(({ graph }) => graph ?? []))
  return [graph, ...bodies.flatMap(graphsIn)]
}

export function tensorsIn({ initializers, nodes }: Graph): Tensor[] {
  return [...initializers, ...nodes.flatMap(({ attributes }) => attributes.flatMap(({ tensor }) => tensor ?? []))]
}

// Loaded on first use, since most workers never merge anything.
const library = () => createRequire(import.meta.url)('protobufjs') as typeof protobuf
let modelType: protobuf.Type | undefined
const schema = () => (modelType ??= library().parse(SCHEMA).root.lookupType('Model'))

export function decodeModel(bytes: Uint8Array): Model {
  const reader = library().Reader.create(bytes)
  reader.discardUnknown = false
  return schema().decode(reader) as unknown as Model
}

/** With `roomBytes` enough, it leaves no outgrown buffers behind. Room that is not used takes no memory. */
export function encodeModel(model: Model, roomBytes = 0): Uint8Array<ArrayBuffer> {
  const writer = library().Writer.create()
  writer.buf = Buffer.allocUnsafeSlow(roomBytes)
  return schema().encode(model, writer).finish(true) as Uint8Array<ArrayBuffer>
}
